"""A team's own grader: grade servers, keep the bundles as an index, and gate each server.

    python examples/downstream_grader.py INDEX_FOLDER TARGET...

It exits with 1 if any target is refused or cannot be graded.
"""

import sys
from pathlib import Path

import polygraphso_litmus as litmus


def admit(target: str, index: Path) -> bool:
    try:
        bundle = litmus.run_litmus(target)
    except litmus.LitmusError as error:
        print(f"{target}: not graded. {error}")
        return False
    stored = litmus.store_bundle(index, bundle)
    print(f"{target}: grade {bundle.grade}, stored as {stored.name}")

    # To publish the grade on chain, a wallet would sign and send this.
    data = litmus.encode_litmus_attestation(bundle)
    print(f"  evidence hash: {litmus.decode_litmus_attestation(data).evidence_hash}")

    # An agent would do this later, just before it uses the server.
    decision = litmus.gate(target, bundle=stored, passing=litmus.PAYMENT_PASSING)
    print(f"  {decision.action}: {decision.reason}")
    return decision.action == "pay"


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    admitted = [admit(target, Path(sys.argv[1])) for target in sys.argv[2:]]
    sys.exit(0 if all(admitted) else 1)
