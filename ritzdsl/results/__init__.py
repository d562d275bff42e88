"""What happens to a compiled problem: it is run, saved, loaded, evaluated, drawn and exported."""
