"""What is general to every solve. Imports neither SymPy nor Lark."""
