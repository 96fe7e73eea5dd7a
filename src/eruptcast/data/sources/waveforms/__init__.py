"""Waveforms from files, SDS archives and FDSN services, turned into streams."""

from eruptcast.data.sources.waveforms.ingest import ingest_site, ingest_with_coverage

__all__ = ["ingest_site", "ingest_with_coverage"]
