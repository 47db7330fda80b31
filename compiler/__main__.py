from meshcc.compiler.cli import main

main()
