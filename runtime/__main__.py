from meshcc.runtime.cli import main

main()
