"""The bytes that ranks send, as Open MPI's own monitor counts them."""

from pathlib import Path


def monitor(prefix: Path) -> list[str]:
    """Flags for mpirun."""
    settings = {"enable": "1", "enable_output": "3", "filename": str(prefix)}
    pairs = (("--mca", f"pml_monitoring_{key}", value) for key, value in settings.items())
    return [part for pair in pairs for part in pair]


def bytes_sent(prefix: Path, rank: int) -> int:
    rows = map(str.split, Path(f"{prefix}.{rank}.prof").read_text().splitlines())
    return sum(int(row[3]) for row in rows if row[:1] in (["E"], ["I"]))
