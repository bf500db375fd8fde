"""A run on disk: its identity, record, provenance and older formats; and DomainBed's logs."""
