from trialbook.cli.main import main

main()
