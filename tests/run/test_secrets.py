from base64 import b64encode

from support import PAGE

TOKEN = "ghp_" + "Zq3x9Lm2Vb7Nc4Ka8Hd5Jf1Gs6Tw0Ye2Ru4I"
SAY = f"t={TOKEN[:9]}'{TOKEN[9:]}'"  # so that the contract does not hold it


def history(desk):
    return desk.git("log", "--all", "--patch", "--text")


def test_a_token_is_masked_in_the_record_and_holds_a_page_until_it_is_accepted(desk):
    result = """printf '{"memory": {"%s": "%s"}}' $t $t > "$AUTO_RESULT\""""
    attach = "d=outputs/$AUTO_DATE/task; mkdir -p $d; echo $t > $d/$t.txt"
    pages = f"echo $t >> {PAGE}; echo Hello > wiki/$t.md"
    desk.automation(run=f'{SAY}; {result}; {attach}; {pages}; echo "Use $t"', wiki_targets=["wiki/"])
    held = desk.run(exits=3)
    assert (held["reason"], held["summary"]) == ("secret", "Use ***")
    assert f"a GitHub token to {PAGE}" in desk.text(held["output"]) and TOKEN not in history(desk)
    desk.auto("accept", held["run"])
    assert TOKEN in desk.text(PAGE)
    desk.automation(run=f"echo More. >> {PAGE}; cp {PAGE} wiki/copy.md", wiki_targets=["wiki/"])
    assert desk.run()["status"] == "promoted"


def test_an_encoded_declared_value_fails_a_page_and_a_generated_file_is_masked(desk):
    desk.automation(run=f"echo {b64encode(b'me:made-up-value').decode()} >> {PAGE}", secrets=["KEY"])
    assert "the secret KEY" in desk.run(exits=1, env={"KEY": "made-up-value"})["summary"]
    step = {"command": f"{SAY}; echo $t > wiki/list.txt", "paths": ["wiki/list.txt"]}
    desk.automation(run=f"echo More. >> {PAGE}", generates=[step])
    desk.run()
    assert desk.text("wiki/list.txt") == "***\n"


def test_the_prompt_lists_sources_without_their_credentials(desk):
    desk.automation(sources=["https://me:plum77@example.org/feed?token=pear88 the news"])
    assert "- Source: https://example.org/feed?token=*** the news\n" in desk.auto("prompt", "task").stdout
