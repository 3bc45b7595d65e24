from interwoven.cli import main

main()
