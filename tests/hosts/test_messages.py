"""Mail between real hosts."""

import re
from pathlib import Path

import pytest

from harness.script import Parallel, Shell, Tool


def test_a_question_crosses_hosts_and_its_answer_returns_in_one_thread(
    world, synapse, host, other_host
):
    api, web = world.open(host, "api"), world.open(other_host, "web")

    api.turn("Ask web.", Tool("send", to="web", text="Which port do you call?", intent="ask"))
    (question,) = web.turn("Any news?")[0].messages
    assert (question.sender, question.intent) == ("api", "ask")
    assert question.text == "Which port do you call?"
    web.terminal.shows("1 message from api")

    web.turn("Answer it.", Tool("reply", message=question.id, text="Port 8443."))
    (answer,) = api.turn("Any news?")[0].messages
    assert (answer.sender, answer.text, answer.thread) == ("web", "Port 8443.", question.thread)
    api.terminal.shows("1 message from web")

    states = [(m["from"], m["to"][0]["state"]) for m in synapse.thread(question.thread)]
    assert states == [("api", "answered"), ("web", "delivered")]


def test_the_shell_command_sends_without_a_permission_prompt(world, synapse, host):
    ci = synapse.script("ci")
    api = world.open(host, "api")

    api.turn("Tell ci.", Shell("synapse send ci 'The schema is frozen.'"))

    inbox = ci("inbox")
    assert "The schema is frozen." in inbox
    assert "from api" in inbox


def test_mail_arrives_in_mid_turn_after_the_next_tool_call(world, synapse, host):
    ci = synapse.script("ci")
    api = world.open(host, "api")
    thinking = api.busy(Shell("echo compiled"))

    sent = ci.send("api", "The main branch is red.")
    assert ci.state_of(sent) == "queued"
    thinking.release()

    request = api.model.sent("The main branch is red.")
    assert "compiled" in request.results[0]
    api.await_idle()
    assert ci.state_of(sent) == "delivered"


def test_six_parallel_tool_calls_show_a_message_once(world, synapse, host):
    ci = synapse.script("ci")
    api = world.open(host, "api")
    thinking = api.busy(Parallel(*(Shell(f"echo part-{n}") for n in range(6))))

    ci.send("api", "The cache is cold.")
    thinking.release()

    request = api.model.sent("The cache is cold.")
    assert all(f"part-{n}" in request.news for n in range(6))
    api.await_idle()
    api.turn("Carry on.")
    assert api.model.times_sent("The cache is cold.") == 1


@pytest.mark.parametrize("size", [30_000, 102_400])
def test_a_long_message_can_be_read_whole(world, synapse, host, size):
    lines = [f"line {number:05} of a long report".ljust(63, ".") for number in range(size // 64)]
    ci = synapse.script("ci")
    api = world.open(host, "api")
    sent = ci.send("api", "".join(f"{line}\n" for line in lines))

    (first,) = api.turn("Any news?")
    assert f'synapse_inbox {{message: "{sent["message"]}", part: 1}}' in first.news
    assert ci.state_of(sent) == "queued"

    def read_on(request):
        found = re.search(r"Next: .* --part (\d+)", "".join(request.results))
        return [Tool("inbox", message=sent["message"], part=int(found[1]))] if found else []

    api.model.reaction = read_on
    requests = api.turn("Read it.", Tool("inbox", message=sent["message"], part=1))

    read = "".join(message.text for request in requests for message in request.messages)
    assert read.replace("\n", "") == "".join(lines)
    assert ci.state_of(sent) == "delivered"


def test_an_inbox_that_the_host_cuts_short_says_where_the_rest_is(world, synapse, host):
    ci = synapse.script("ci")
    api = world.open(host, "api")
    thinking = api.busy(Tool("inbox"))
    sent = ci.send("api", "".join(f"line {number:05}\n" for number in range(9_000)))

    thinking.release()
    api.model.await_script()

    (result,) = api.model.requests[-1].results
    if saved := re.search(r"saved to (\S+\.txt)", result):
        assert Path(saved[1]).read_text().count("> line ") == 9_000
    else:
        assert f"synapse inbox {sent['message']} --part 1" in result
        assert ci.state_of(sent) == "queued"
