from probe_assets.search import field_cases


def case_counts(cases):  # type: ignore[no-untyped-def]
    return field_cases.case_counts([*map(field_cases.FieldCase.model_validate, cases)])
