"""Files become JSON documents, whatever their format, compression and encoding."""
