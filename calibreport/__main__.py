from calibreport.cli.main import program

program()
