from probe_assets.cli.main import main

main()
