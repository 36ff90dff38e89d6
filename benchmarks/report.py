def ratio(what: str, ours: float, theirs: float, unit: str, target: float) -> None:
    verdict = "met" if ours / theirs <= target else "MISSED"
    print(
        f"{what:52} {ours:8.1f} / {theirs:8.1f} {unit:2} = {ours / theirs:5.2f}   at most {target:g}: {verdict}",
        flush=True,
    )
