"""Drives the agent named in argv with the protocol's Python SDK, and prints what it saw as JSON."""

import asyncio
import json
import os
import sys

import acp
from acp import schema


class Editor:
    """Holds one unsaved buffer, and allows whatever it is asked."""

    def __init__(self):
        self.buffers = {os.path.abspath("a.txt"): "one\nunsaved\n"}
        self.asked = []
        self.updates = []
        self.slow = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update.session_update)
        if update.session_update == "agent_message_chunk" and "Slow" in update.content.text:
            self.slow.set()

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call.title)
        allow = next(option for option in options if option.kind == "allow_once")
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=allow.option_id))

    async def read_text_file(self, session_id, path, **_):
        if path not in self.buffers:
            raise acp.RequestError.resource_not_found(path)
        return schema.ReadTextFileResponse(content=self.buffers[path])

    async def write_text_file(self, session_id, path, content, **_):
        self.buffers[path] = content
        return schema.WriteTextFileResponse()


def text(words):
    return schema.TextContentBlock(type="text", text=words)


async def main():
    editor, cwd = Editor(), os.getcwd()
    files = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
    async with acp.spawn_agent_process(editor, *sys.argv[1:], env=os.environ) as (agent, _process):
        await agent.initialize(protocol_version=1, client_capabilities=schema.ClientCapabilities(fs=files))
        session_id = (await agent.new_session(cwd=cwd, mcp_servers=[])).session_id
        approved = await agent.prompt(session_id=session_id, prompt=[text("fix a.txt")])

        turn = asyncio.create_task(agent.prompt(session_id=session_id, prompt=[text("continue")]))
        await editor.slow.wait()
        await agent.cancel(session_id=session_id)
        cancelled = await turn

        listed = await agent.list_sessions(cwd=cwd)
        await agent.load_session(cwd=cwd, session_id=session_id, mcp_servers=[])
    seen = {
        "stops": [approved.stop_reason, cancelled.stop_reason],
        "asked": editor.asked,
        "buffers": list(editor.buffers.values()),
        "titles": [session.title for session in listed.sessions],
        "updates": sorted(set(editor.updates)),
    }
    print(json.dumps(seen))


asyncio.run(main())
