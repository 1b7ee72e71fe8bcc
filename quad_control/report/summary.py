"""The few lines that a flight ends with."""

from typing import Any

PATHS = ("gains", "policy", "log", "report")


def summary_text(result: dict[str, Any]) -> str:
    lines = [result["outcome"] + (f": {result['detail']}" if result.get("detail") else "")]
    if result.get("flight_s"):
        slowed = f", slowed {result['time_scale']:.3g} times" if result["time_scale"] > 1 else ""
        lines.append(f"flight  {result['flight_s']:.1f} s{slowed}")
    if result.get("rms_error_m") is not None:
        against = (
            "against ground truth" if result["error_against"] == "ground_truth" else "estimated, against odom"
        )
        lines.append(
            f"error   {100 * result['rms_error_m']:.2f} cm RMS, {100 * result['max_error_m']:.2f} cm at most ({against})"
        )
    if "accepted" in result:
        lines.append(f"result  {'verified and kept' if result['accepted'] else 'not kept'}")
    lines += [f"{key:<8}{result[key]}" for key in PATHS if result.get(key)]
    return "\n".join(lines)
