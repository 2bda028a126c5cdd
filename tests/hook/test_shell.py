import pytest

from acr_hook.percall.shell import INSTANT, answers_with_exit_1, main_program
from acr_sdk.contracts.vocabulary import INSTANT_PROGRAMS


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("pytest -q tests", "pytest"),
        ("cd 'my app' && FOO=1 timeout 30 uv run --with x pytest", "pytest"),
        ("sudo -u build /usr/bin/python3.12 -m mypy .", "mypy"),
        ("mkdir out && git pull && make -j4", "make"),
        ("git add . && git commit -m 'make it; pytest | cargo'", "git commit"),
        ("git commit -m \"$(cat <<'EOF'\nmake it\nEOF\n)\"", "git commit"),
        ("cat > notes <<EOF\npytest\nEOF", "cat"),
        ("npm run test:unit -- --watch", "npm test"),
        ("pnpm --filter web build", "pnpm build"),
        ("npm run my-secret-task", "npm run"),
        ("go test ./...", "go test"),
        ("cargo secret", "cargo"),
        ("bash -lc 'cd x && cargo test'", "cargo test"),
        ("for f in *.py; do ruff check $f; done", "ruff"),
        ("# pytest\nls", "ls"),
        ("npx -y tsc \\\n  --noEmit", "tsc"),
        (r"C:\tools\git.exe status", "git status"),
        ("echo 'a' | psql", "psql"),
        ("./scripts/release.sh now", "shell script"),
        ("bash release", "shell script"),
        ("./manage.py migrate", "python"),
        ("./secret-tool && ls", "other"),
        ("", "other"),
        ("git -C 'my app' -c user.name=x --no-pager diff HEAD", "git diff"),
        ("git my-secret-alias", "git"),
        ("ls && git status", "git status"),
        ("git status; git push", "git push"),
    ],
)
def test_the_main_program(command, program):
    assert main_program(command) == (program, False)


@pytest.mark.parametrize(
    ("command", "program", "is_hidden"),
    [
        ("pytest 2>&1 | tail -5", "pytest", True),
        ("gh api x | my-filter", "gh", True),
        ("curl -s x | python3 -c 'pass'", "curl", True),
        ("find . | sort | head", "find", True),
        ("bash -c 'make | tee log'", "make", True),
        ("set -o pipefail; pytest | tail", "pytest", False),
        ("pytest || ls", "pytest", False),
        ("grep 'a|b' file", "grep", False),
    ],
)
def test_a_pipe_hides_the_exit_status(command, program, is_hidden):
    assert main_program(command) == (program, is_hidden)


def test_the_users_own_names_count_however_they_are_run():
    for command in ("./ci/deploy.sh", "bash ci/deploy.sh prod"):
        assert main_program(command, ("deploy.sh",))[0] == "deploy.sh"


def test_the_parser_and_the_rule_of_time_agree_on_what_is_instant():
    assert set(INSTANT_PROGRAMS) == INSTANT


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("ls && sleep 60", "sleep"),
        ("git status && rm -rf node_modules", "rm"),
        ("git log | xargs cat", "xargs"),
        ("tail -n 5 -f log | grep x", "tail -f"),
        ("tail -5F log", "tail -f"),
        ("tail -n 5 file", "tail"),
        ("for f in *; do cat $f; done", "shell loop"),
        ("while true; do date; done", "shell loop"),
        ("ls | while read f; do cat $f; done", "read"),
        ("echo $(make)", "make"),
        ('echo "at $(dirname $(./slow))"', "other"),
        ("X=`curl x`; echo $X", "other"),
        ("echo `curl x`", "curl"),
        ("cat <(curl x)", "curl"),
        ("echo '$(make) `make`' $((i+1)) $(date)", "echo"),
        ("source env.sh && ls", "source"),
        ("git log | grep fix", "git log"),
        ("if test -f x; then cat x; fi", "cat"),
        pytest.param("cat > f <<EOF\n" + "x\n" * 20_000 + "EOF\npytest", "pytest", id="long heredoc"),
        pytest.param("echo " + "x" * 20_000 + "; pytest", "other", id="too long to read"),
        pytest.param("echo " + "$(" * 9_000, "other", id="deep"),
    ],
)
def test_an_instant_name_needs_every_program_to_be_as_quick(command, program):
    assert main_program(command)[0] == program


@pytest.mark.parametrize(
    ("command", "is_answer"),
    [
        *(
            (name + " x", True)
            for name in ("grep", "rg", "diff", "find", "test", "[", "git diff", "git grep")
        ),
        ("cd src && rg x", True),
        ("make; cat log | grep error\n", True),
        ("grep -q x f && echo yes", True),
        ("bash -lc 'git -C a grep x'", True),
        ("rg x | python count.py", False),
        ("rg x; pytest", False),
        ("pytest && rg x", False),
        ("rg x && cat missing", False),
        ("grep x f || exit 1", False),
        ("set -o pipefail; pytest | grep ok", False),
        ("set -e; pytest; grep x f", False),
        ("git push", False),
        ("", False),
    ],
)
def test_exit_1_is_an_answer_only_from_the_program_that_gives_the_status(command, is_answer):
    assert answers_with_exit_1(command) is is_answer
