"""The lowest layer: idsets, hostlists, findings, and JSON as text. It knows nothing of R's keys."""
