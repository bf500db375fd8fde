"""The on-disk format of a run, and the reader for DomainBed logs."""
