"""The read, against the makers' own EAS contracts on a local EVM."""

import json
import subprocess
import tarfile

import eth_abi
import pytest
from eth_utils import function_signature_to_4byte_selector

from grade_services import EAS, NOTES, bundle_json, rpc_result, serving, write_json
from polygraphso_litmus.agent.library import read_attestation, read_skill_attestation
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.onchain.networks import NETWORKS
from polygraphso_litmus.onchain.schemas import encode_litmus_attestation, encode_skill_attestation
from programs import VECTORS, run

PACKAGE = "@ethereum-attestation-service/eas-contracts@1.9.0"
NOBODY = "0x" + "00" * 20
BASE = NETWORKS["base"]


class Chain:
    def __init__(self, archive):
        from eth_tester import EthereumTester

        self.evm = EthereumTester()
        self.attester = self.evm.get_accounts()[0]
        self.registry = self._deploy(archive, "SchemaRegistry", b"")
        self.eas = self._deploy(archive, "EAS", eth_abi.encode(["address"], [self.registry]))

    def register(self, text):
        return self._send(self.registry, "register", "string,address,bool", text, NOBODY, True)

    def attest(self, schema, data):
        request = (schema, (NOBODY, 0, True, bytes(32), data, 0))
        shape = "(bytes32,(address,uint64,bool,bytes32,bytes,uint256))"
        return "0x" + self._send(self.eas, "attest", shape, request).hex()

    def revoke(self, schema, uid):
        request = (schema, (bytes.fromhex(uid[2:]), 0))
        self._send(self.eas, "revoke", "(bytes32,(bytes32,uint256))", request)

    def rpc(self, request):
        """Plays Base, whose predeployed EAS is the copy deployed here."""
        if request.body["method"] == "eth_chainId":
            return rpc_result(hex(BASE.chain_id))
        call, block = request.body["params"]
        to = self.eas if call["to"] == BASE.eas else call["to"]
        return rpc_result(self.evm.call(call | {"to": to, "from": self.attester}, block))

    def _deploy(self, archive, name, arguments):
        artifact = json.load(
            archive.extractfile(f"package/artifacts/contracts/{name}.sol/{name}.json")
        )
        sent = self.evm.send_transaction(self._transaction(artifact["bytecode"] + arguments.hex()))
        return self.evm.get_transaction_receipt(sent)["contract_address"]

    def _send(self, to, name, shapes, *values):
        selector = function_signature_to_4byte_selector(f"{name}({shapes})")
        arguments = eth_abi.encode(shapes.split(",") if len(values) > 1 else [shapes], values)
        transaction = self._transaction(f"0x{(selector + arguments).hex()}") | {"to": to}
        receipt = self.evm.get_transaction_receipt(self.evm.send_transaction(transaction))
        assert receipt["status"] == 1
        # The registry logs a new UID as a topic, and EAS as the event's data.
        event = receipt["logs"][0]
        return bytes.fromhex((event["topics"][1] if to == self.registry else event["data"])[2:])

    def _transaction(self, data):
        return {"from": self.attester, "data": data, "gas": 10_000_000}


@pytest.mark.registry
def test_attest_read_and_revoke(tmp_path):
    subprocess.run(["npm", "pack", PACKAGE], cwd=tmp_path, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as archive:
        chain = Chain(archive)
    schemas = {name: chain.register(schema["text"]) for name, schema in EAS["schemas"].items()}
    bundle, skill = bundle_json(), json.loads((VECTORS / "bundle_skill.json").read_bytes())
    data = encode_litmus_attestation(bundle, "https://grades.test/notes")
    uid = chain.attest(schemas["server"], data)
    skill_uid = chain.attest(schemas["skill"], encode_skill_attestation(skill))
    foreign_uid = chain.attest(chain.register("bytes anything"), data)

    with serving() as node:
        node.routes["/rpc"] = chain.rpc
        settings = Settings.from_env(node.env())
        found = read_attestation(uid, settings=settings)
        assert (found.server_ref, found.overall_grade) == (NOTES, "B")
        assert (found.attester, found.revoked) == (chain.attester, False)
        assert read_skill_attestation(skill_uid, settings=settings).skill_ref == skill["skillRef"]
        for other in (skill_uid, foreign_uid, "0x" + "01" * 32):
            assert read_attestation(other, settings=settings) is None

        file = write_json(tmp_path / "bundle.json", bundle)
        shown = run("attestation", "--uid", uid, "--bundle", file, env=node.env())
        assert shown.returncode == 0, shown.stderr
        assert f"attester: {chain.attester}" in shown.stdout
        assert "bundle: matches" in shown.stdout

        chain.revoke(schemas["server"], uid)
        assert read_attestation(uid, settings=settings).revoked
