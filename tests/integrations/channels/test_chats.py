"""What is particular to Slack, Telegram and SMS."""

import json

import pytest
from integrations.channels.polling import Poller, failure, serving
from integrations.channels.services import SlackService, SmsService, TelegramService


@pytest.fixture
def service(request, tmp_path):
    with serving(request.cls.service_class, tmp_path) as service:
        yield service


@pytest.fixture
def poller(service):
    return Poller(service)


class TestSlack:
    service_class = SlackService

    def test_a_reply_goes_to_the_thread_with_all_markup_off(self, service, poller):
        parent = service.arrive("Question")
        poller.news()
        item = poller.receive("Follow-up", thread_ts=parent["ts"])
        poller.answer(item, "<!channel> <@U0MEMBER> &amp;")
        [fields] = [each.fields for each in service.requests if service.is_send(each)]
        assert fields == {
            "channel": "C0GENERAL",
            "thread_ts": parent["ts"],
            "text": "&lt;!channel&gt; &lt;@U0MEMBER&gt; &amp;amp;",
            "parse": "none",
            **dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), False),
        }
        assert [(each.change, each.automatic) for each in poller.news()] == [("outgoing", True)]

    def test_many_threads_come_in_order_over_several_polls(self, service, poller):
        for number in range(45):
            service.arrive(f"Answer {number}", thread_ts=service.arrive(f"Question {number}")["ts"])
        pages = poller.pages()
        assert len(pages) == 3
        assert [item.body for page in pages for item in page] == [each["text"] for each in service.messages]

    @pytest.mark.parametrize("replies", [1, 12])
    def test_older_threads_that_all_grow_are_read_within_the_rate_limit(self, service, poller, replies):
        parents = [service.arrive(f"Question {number}")["ts"] for number in range(60)]
        poller.news()
        sent = [service.arrive(f"{ts} {n}", thread_ts=ts)["text"] for n in range(replies) for ts in parents]
        calls, got = [], []

        def is_over_the_limit(request):
            calls.extend([request] if request.path.endswith("conversations.replies") else [])
            return len(calls) > 50 and request is calls[-1]

        for minute in range(3):
            calls.clear()
            with service.failing(service.rate_limited, when=is_over_the_limit):
                got += [item.body for item in poller.news()]
            if not minute:
                sent += [service.arrive("Late", thread_ts=parents[-1])["text"], service.arrive("Elsewhere")["text"]]
        assert sorted(got) == sorted(sent) and poller.cursor["owed"] == {}

    def test_a_thread_that_is_deleted_meanwhile_stops_nothing(self, service, poller):
        service.arrive("Answer", thread_ts=service.arrive("Question")["ts"])
        gone = 200, {"ok": False, "error": "thread_not_found"}, {}
        with service.failing(gone, when=lambda request: request.path.endswith("conversations.replies")):
            assert [item.body for item in poller.news()] == ["Question"]

    def test_a_reply_that_is_also_sent_to_the_channel_comes_once(self, service, poller):
        service.arrive("Answer", thread_ts=service.arrive("Question")["ts"], subtype="thread_broadcast")
        assert [item.body for item in poller.news()] == ["Question", "Answer"]

    def test_what_arrives_during_a_poll_is_not_skipped(self, service, poller):
        parent = service.arrive("Question")
        service.arrive("Answer", thread_ts=parent["ts"])

        def interrupt(request):
            if request.path.endswith("conversations.replies"):
                service.arrive("Elsewhere")
                service.arrive("In the thread", thread_ts=parent["ts"])

        with service.failing(None, when=interrupt):
            first = poller.poll().items
        assert [item.body for item in [*first, *poller.news()]] == ["Question", "Answer", "Elsewhere", "In the thread"]

    def test_links_and_mentions_become_readable(self, service, poller):
        service.arrive("")["text"] = "<@U1> <#C1|ci> <!here> <https://example.org/?a&amp;b|log> &lt;@U2&gt; &amp;lt;"
        assert poller.news()[0].body == "@U1 #ci @here log (https://example.org/?a&b) <@U2> &lt;"

    def test_bots_are_automatic_and_joins_are_not_messages(self, service, poller):
        service.arrive("has joined", subtype="channel_join")
        item = poller.receive("", sender=None, subtype="bot_message", bot_id="B0CI", attachments=[{"text": "Failed"}])
        assert (item.sender, item.body, item.change, item.automatic) == ("B0CI", "Failed", "incoming", True)

    def test_names_are_optional_but_a_needed_scope_is_named(self, service, poller):
        assert poller.receive().more["sender_name"] == "Display Name"
        missing = 200, {"ok": False, "error": "missing_scope", "needed": "channels:history"}, {}
        with service.failing(missing, when=lambda request: request.path.endswith("users.info")):
            assert poller.receive().more["sender_name"] == ""
        with service.failing(missing):
            assert "channels:history" in failure(poller.poll).fix

    def test_a_label_is_a_reaction_and_may_be_repeated(self, service, poller):
        item = poller.receive()
        poller.act("label", item, name=":eyes:")
        poller.act("label", item, name="eyes")
        assert service.reactions == [(item.ref["ts"], "eyes")]


class TestTelegram:
    service_class = TelegramService

    def test_only_stored_updates_are_confirmed_and_no_call_waits(self, service, poller):
        poller.receive("Stored")
        poller.receive("Not yet stored")
        assert [each["message"]["text"] for each in service.updates] == ["Not yet stored"]
        assert {each.fields["timeout"] for each in service.requests} == {"0"}

    def test_nothing_is_lost_when_the_numbers_start_anew(self, service, poller):
        poller.receive()
        assert poller.news() == []
        service.update_id = 10
        assert poller.receive("A week later").body == "A week later"
        assert poller.news() == []

    def test_other_chats_are_passed_over(self, service):
        poller = Poller(service, chat=int(service.sender))
        for _ in range(120):
            service.arrive("Elsewhere", sender=service.stranger)
        assert poller.receive("Here").body == "Here"

    @pytest.mark.parametrize("notice", ["to", "from", "expired"])
    def test_a_group_is_followed_when_it_becomes_a_supergroup(self, service, notice):
        group, supergroup = {"id": -5, "type": "group"}, {"id": -1007, "type": "supergroup"}
        moved = (
            400,
            {"ok": False, "error_code": 400, "description": "", "parameters": {"migrate_to_chat_id": -1007}},
            {},
        )
        poller = Poller(service, chat=-5)
        service.arrive("Elsewhere", chat={"id": -1009, "type": "supergroup"})
        before = poller.receive("Before", chat=group)
        if notice == "to":
            service.arrive(None, chat=group, migrate_to_chat_id=-1007)
        elif notice == "from":
            service.arrive(None, chat=supergroup, migrate_from_chat_id=-5)
        service.requests.clear()
        with service.failing(moved, when=lambda request: request.fields.get("chat_id") == "-5"):
            assert poller.receive("After", chat=supergroup).body == "After"
            service.arrive("Elsewhere", chat={"id": -1009, "type": "supergroup"})
            assert poller.receive("Later", chat=supergroup).body == "Later"
            assert sum("MemberCount" in each.path for each in service.requests) == (notice == "expired")
            poller.answer(before, "Answer")
        assert service.sent() == [("-1007", "Answer")] and "reply_parameters" not in service.requests[-1].fields

    def test_a_reply_goes_to_the_topic_with_no_live_mention(self, service, poller):
        item = poller.receive(chat={"id": -100}, is_topic_message=True, message_thread_id=7)
        poller.answer(item, "See https://example.org/log")
        poller.answer(item, "🙂 @admin")
        plain, mention = [each.fields for each in service.requests if service.is_send(each)]
        assert (plain["chat_id"], plain["message_thread_id"]) == ("-100", "7")
        assert json.loads(plain["link_preview_options"]) == {"is_disabled": True}
        assert not {"entities", "parse_mode"} & plain.keys()
        [entity] = json.loads(mention["entities"])
        assert (entity["type"], entity["offset"], entity["length"]) == ("pre", 0, 9)

    def test_a_message_in_a_chats_name_proves_no_sender(self, poller):
        item = poller.receive(sender_chat={"id": -100, "title": "Group"})
        assert (item.sender, item.authentic) == ("-100", False)

    def test_a_bots_caption_is_automatic_text(self, poller):
        item = poller.receive(None, caption="Chart", **{"from": {"id": 9, "is_bot": True, "first_name": "CI"}})
        assert (item.body, item.automatic, item.more["sender_name"]) == ("Chart", True, "CI")

    def test_a_webhook_in_the_way_is_explained(self, service, poller):
        with service.failing((409, {"ok": False, "error_code": 409, "description": "Conflict"}, {})):
            assert "webhook" in failure(poller.poll).fix


class TestSms:
    service_class = SmsService

    def test_a_reply_goes_to_the_sender_and_shows_as_ours(self, service, poller):
        poller.answer(poller.receive(), "Done")
        assert service.sent() == [(service.sender, "Done")]
        [item] = poller.news()
        assert (item.change, item.automatic, item.sender) == ("outgoing", True, service.number)

    def test_a_message_that_is_listed_late_is_not_lost(self, service, poller):
        slow = service.arrive("Slow", ago=30, status="receiving")
        assert poller.receive("Fast").body == "Fast"
        slow["status"] = "received"
        assert [item.body for item in poller.news()] == ["Slow"]

    def test_the_cursor_forgets_old_messages_without_replaying_them(self, service, poller):
        poller.receive("Old", ago=3600)
        poller.receive("New")
        assert len(poller.cursor["seen"]) == 1 and poller.news() == []

    def test_the_accounts_other_numbers_are_left_alone(self, service, poller):
        service.arrive("Elsewhere", to="+12025550199")
        assert poller.news() == []

    def test_a_sender_that_is_no_number_is_not_believed(self, poller):
        item = poller.receive(sender="BANK")
        assert not item.authentic and item.automatic
