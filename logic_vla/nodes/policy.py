"""Carries prompts to the policy server and chunks back. The only node that may block."""

import os

import logic_vla.msg as msg
from logic_vla.errors import InputError
from logic_vla.nodes.config import RunOptions
from logic_vla.nodes.shell import Shell, run_node
from logic_vla.nodes.stack_messages import read_prompt, write_chunk
from logic_vla.runtime.chunk import ChunkError
from logic_vla.runtime.planning import plan_chunk
from logic_vla.runtime.watchdog import Timeouts
from logic_vla.serving.client import RemotePolicy, ServerError
from logic_vla.serving.wire import API_KEY_VARIABLE

_STATUS_PERIOD_S = 0.5


class PolicyNode(Shell):
    def __init__(self) -> None:
        super().__init__("policy")
        self._policy = RemotePolicy(
            self.declare_settings("run", RunOptions).server,
            api_key=os.environ.get(API_KEY_VARIABLE),
            timeout_s=self.declare_settings("timeouts", Timeouts).reply_s,
        )
        self._chunks = self.create_publisher(msg.Chunk, "chunk", 10)
        self._status = self.create_publisher(msg.PolicyStatus, "policy_status", 1)
        self.create_subscription(msg.Prompt, "prompt", self._on_prompt, 1)
        self.every(_STATUS_PERIOD_S, self._report)

    def _report(self) -> None:
        try:
            status = msg.PolicyStatus(sender=self.sender, card_json=self._policy.card.model_dump_json())
        except ServerError as error:
            status = msg.PolicyStatus(sender=self.sender, problem=str(error))
        self._status.publish(status)

    def _on_prompt(self, message: msg.Prompt) -> None:
        try:
            chunk = write_chunk(plan_chunk(self._policy, message.task_id, read_prompt(message)))
        except (ServerError, InputError, ChunkError) as error:
            chunk = msg.Chunk(task_id=message.task_id, time_s=message.time_s, error=str(error))
        self._chunks.publish(chunk)
        self.say("failure", chunk.error)

    def leave(self) -> None:
        self._policy.close()


def main() -> None:
    run_node(PolicyNode)
