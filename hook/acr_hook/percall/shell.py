"""Reduces a shell command to its main program. Only words from closed lists ever come out."""

OTHER = "other"
SCRIPT = "shell script"
LOOP = "shell loop"


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_SETUP = _words("cd pushd popd export unset set echo printf true false test [ [[")
_SYNTAX = _words(": exit return local for select case done fi esac } trap break continue")
_QUICK = _words(
    "ls pwd which stat file cat head tail wc nl sed cut tr sort uniq mkdir rmdir mv ln touch chmod date "
    "basename dirname realpath readlink mktemp printenv uname whoami ps pgrep kill pkill"
)
_QUICK_GIT = frozenset(f"git {name}" for name in _words("status diff log show branch add rev-parse"))
# `acr_sdk.contracts.vocabulary.INSTANT_PROGRAMS`, which a hook cannot afford to import.
INSTANT = _SETUP | _QUICK | _QUICK_GIT
# After a pipe, these are as quick as what feeds them.
_FILTERS = _words("grep egrep fgrep rg awk tee less jq yq column base64 paste comm xxd od strings")
_UTILITIES = _FILTERS | _words("xargs find fd tree du df diff rm cp lsof open seq cmp")
_BLOCKING = _words("source . read wait")
_LOOPS = _words("for select while until")
_ANSWERING = _words("grep egrep fgrep rg diff find test [ [[") | {"git diff", "git grep"}
_GIT_SUBCOMMANDS = _words(
    "status diff log show branch add rev-parse commit push pull fetch clone checkout switch restore merge "
    "rebase reset revert stash cherry-pick tag grep blame bisect worktree submodule remote config ls-files "
    "ls-remote rev-list merge-base apply clean rm mv init gc lfs"
)
_PROGRAMS = _words(
    "gh glab hg svn curl wget ssh scp rsync tar zip unzip python node ruby php perl java swift pytest "
    "unittest tox nox mypy pyright ruff black flake8 pylint pre-commit jupyter dbt jest vitest mocha "
    "playwright cypress tsc tsx eslint prettier biome vite webpack next turbo nx make cmake ctest ninja "
    "just task mise rake bazel gradle gradlew mvn sbt gcc g++ clang rustc gofmt golangci-lint rspec "
    "rubocop rails phpunit composer xcodebuild flutter dart mix zig kubectl helm terraform ansible aws "
    "gcloud az psql mysql sqlite3 duckdb redis-cli brew apt apt-get conda shellcheck ffmpeg claude codex "
    "gemini acr coverage isort pipx alembic prisma ts-node esbuild ng expo lerna vercel wrangler supabase "
    "firebase flyctl tofu pulumi docker-compose javac kotlinc staticcheck goimports nix systemctl "
    "journalctl tmux pandoc openssl ping dig"
)
# Their subcommands differ too much in cost to share a line: `go test` is not `go fmt`.
_WITH_SUBCOMMANDS = _words("npm pnpm yarn bun deno go cargo dotnet docker podman uv pip poetry bundle")
_SUBCOMMANDS = _words(
    "test build install ci add sync lock lint check typecheck format fmt vet clippy run dev start bench "
    "generate mod compose exec pull push"
)
_WRAPPERS = _words(
    "sudo env time timeout nice nohup exec command stdbuf caffeinate npx bunx uvx if then elif else "
    "while until do ! {"
)
_RUNNERS = _words("uv:run poetry:run pipenv:run pdm:run hatch:run bundle:exec pnpm:exec pnpm:dlx npm:exec")
_OPTIONS_WITH_VALUE = _words("-u -n -C --with --project --directory --python --extra --prefix --filter")
_SHELLS = _words("sh bash zsh dash pwsh powershell")
_GIT_OPTIONS_WITH_VALUE = _words("-C -c --git-dir --work-tree --namespace")
_MAX_LENGTH = 20_000
_MAX_LENGTH_WITH_HEREDOCS = 1_000_000
# In `mkdir out && git pull && make`, the time goes to `make`. Of equals, the first counts.
_WEIGHTS = (_SETUP, _QUICK, _QUICK_GIT, _BLOCKING | {LOOP}, _UTILITIES, {"sleep", "tail -f"})
_WEIGHT_OF = {program: weight for weight, programs in enumerate(_WEIGHTS) for program in programs}
_HEAVIEST = len(_WEIGHTS) + 1
_QUOTED = "\0"


def main_program(command: str, extra_programs: tuple[str, ...] = ()) -> tuple[str, bool]:
    """The program that a command is about, and whether a pipe hides its exit status.

    It is an instant one only if nothing in the command can take longer.
    """
    bare, quoted, is_whole = _parse(command)
    best, best_weight, is_piped = OTHER, -1, False
    for pipeline in bare.replace("&", "\n").split("\n"):
        is_fed = False
        while pipeline and best_weight < _HEAVIEST:
            stage, pipe, pipeline = pipeline.partition("|")
            program, script = _stage(stage, quoted, extra_programs)
            program, is_piped_inside = main_program(script, extra_programs) if script else (program, False)
            weight = 0 if is_fed and program in _FILTERS else _weight(program)
            if weight > best_weight:
                best, best_weight, is_piped = program, weight, is_piped_inside or bool(pipe)
            is_fed = True
    if best in INSTANT:
        if not is_whole:
            return OTHER, False
        inner = _substitutions(bare, quoted)
        if inner and (program := main_program(inner, extra_programs)[0]) not in INSTANT:
            return program, True
        if _LOOPS.intersection(part.strip("( \t").partition(" ")[0] for part in _all_stages(bare)):
            return LOOP, is_piped
    return best, is_piped and "pipefail" not in bare


def answers_with_exit_1(command: str) -> bool:
    """Whether exit status 1 means "no match" or "they differ", because only such a program can give it."""
    bare, quoted, is_whole = _parse(command)
    chains = [chain for chain in bare.split("\n") if chain.strip() and chain.lstrip()[0] != "#"]
    pipelines = "&".join(chains if "set -e" in bare else chains[-1:]).split("&")
    programs = []
    for pipeline in pipelines:
        for stage in pipeline.split("|")[0 if "pipefail" in bare else -1 :]:
            program, script = _stage(stage, quoted, ())
            programs.append("test" if script and answers_with_exit_1(script) else program)
    # `ls && rg x` ends with the search. In `rg x && cat missing`, the status may well be cat's.
    harmless = INSTANT if programs[-1] in _ANSWERING else _SETUP
    others = set(programs) - _ANSWERING
    return is_whole and not _ANSWERING.isdisjoint(programs) and others <= harmless - {"false"}


def _parse(command: str) -> tuple[str, list[str], bool]:
    """Lines of `&`-chained pipelines, the texts that their marks stand for, and whether that is all."""
    script = _without_heredocs(command[:_MAX_LENGTH_WITH_HEREDOCS])
    bare, quoted = _set_quotes_aside(script[:_MAX_LENGTH])
    bare = bare.replace(">&", ">").replace("&>", ">").replace("<&", ">").replace("|&", "|")
    bare = bare.replace("||", ";").replace("|\n", "|").replace("&&\n", "&").replace("&&", "&")
    is_whole = len(script) <= _MAX_LENGTH and len(command) <= _MAX_LENGTH_WITH_HEREDOCS
    return bare.replace(";", "\n"), quoted, is_whole


def _all_stages(bare: str) -> list[str]:
    return bare.replace("&", "\n").replace("|", "\n").split("\n")


def _substitutions(bare: str, quoted: list[str]) -> str:
    """The commands inside `$(…)`, `<(…)` and backticks, as one script that has none left."""
    found = []
    unquoted = "".join(bare.split(_QUOTED)[::2]).replace("<(", "$(")
    for part in (unquoted, *(part for part in quoted if part[0] != "'")):
        found += [piece.partition(")")[0] for piece in part.split("$(")[1:] if piece[:1] != "("]
        found += part.split("`")[1::2]
    return "\n".join(found).replace("`", " ").replace("$(", " ").replace("<(", " ")


def _weight(program: str) -> int:
    if program in _WEIGHT_OF:
        return _WEIGHT_OF[program]
    return _HEAVIEST - (program.partition(" ")[0] == "git") if program else -1


def _stage(stage: str, quoted: list[str], extra_programs: tuple[str, ...]) -> tuple[str, str]:
    """A stage's program, if it has one, and the script that it is given, if it is a shell."""
    words = stage.replace("(", " ").replace(")", " ").split()
    while words:
        word = words.pop(0)
        if word[0] == "#":
            break
        if "=" in word or word[0] in "-<>" or word[0].isdigit():
            if word in _OPTIONS_WITH_VALUE:
                del words[:1]
            continue
        name = _file_name(word, quoted)
        if name in extra_programs:
            return name, ""
        if name.startswith(("python", "pip")):
            name = name.rstrip("0123456789.")
        if name in _SYNTAX:
            break
        if name == "tail" and any(map(_follows, words)):
            return "tail -f", ""
        if name == "git":
            return _git(words), ""
        if " " not in name and name in _WEIGHT_OF:
            return name, ""
        following = words[0] if words else ""
        if name.endswith(".py"):
            return "python", ""
        if name in _WRAPPERS:
            continue
        if f"{name}:{following}" in _RUNNERS or (name == "python" and following == "-m"):
            del words[0]
        elif name in _SHELLS and following in ("-c", "-lc", "-Command") and len(words) > 1:
            return SCRIPT, _unquote(words[1], quoted)
        elif name in _SHELLS or name.endswith((".sh", ".ps1")):
            script = _file_name(following, quoted)
            return (script if name in _SHELLS and script in extra_programs else SCRIPT), ""
        elif name in _WITH_SUBCOMMANDS:
            return _with_subcommand(name, words), ""
        else:
            return (name if name in _PROGRAMS else OTHER), ""
    return "", ""


def _follows(option: str) -> bool:
    return option.startswith("--follow") or (option[:1] == "-" != option[1:2] and "f" in option.lower())


def _git(words: list[str]) -> str:
    while words and words[0].startswith("-"):
        del words[: 2 if words[0] in _GIT_OPTIONS_WITH_VALUE else 1]
    return f"git {words[0]}" if words and words[0] in _GIT_SUBCOMMANDS else "git"


def _with_subcommand(name: str, words: list[str]) -> str:
    while words and words[0].startswith("-"):
        del words[: 2 if words[0] in _OPTIONS_WITH_VALUE else 1]
    names = [word.partition(":")[0] for word in words[:2]]
    if name in ("npm", "pnpm", "yarn", "bun") and names[:1] == ["run"] and names[-1] in _SUBCOMMANDS:
        return f"{name} {names[-1]}"
    return f"{name} {names[0]}" if names and names[0] in _SUBCOMMANDS else name


def _without_heredocs(command: str) -> str:
    if "<<" not in command:
        return command
    kept, marker = [], ""
    for line in command.split("\n"):
        if marker:
            marker = "" if line.strip() == marker else marker
            continue
        kept.append(line)
        after = line.partition("<<")[2].lstrip("- ").split()
        if after and (word := after[0].strip("'\"\\;)")).isidentifier():
            marker = word
    return "\n".join(kept)


def _set_quotes_aside(command: str) -> tuple[str, list[str]]:
    """Replaces each quoted text and `$(…)` with a numbered mark, so that its `;` and `|` split nothing.

    Each text keeps its opening character.
    """
    rest = command.replace(_QUOTED, "")
    if "\\" in rest:
        for escaped in ("\\\\", "\\\n", '\\"', "\\;", "\\|", "\\&", "\\`", "\\$"):
            rest = rest.replace(escaped, " " if escaped == "\\\n" else "/")
    bare = ""
    quoted: list[str] = []
    while openings := [at for at in (rest.find("'"), rest.find('"'), rest.find("$(")) if at >= 0]:
        at = min(openings)
        inside, _, after = rest[at + 1 :].partition(")" if rest[at] == "$" else rest[at])
        bare += f"{rest[:at]}{_QUOTED}{len(quoted)}{_QUOTED}"
        quoted.append(rest[at] + inside)
        rest = after
    return bare + rest, quoted


def _file_name(word: str, quoted: list[str]) -> str:
    return _unquote(word, quoted).replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def _unquote(word: str, quoted: list[str]) -> str:
    if _QUOTED not in word:
        return word
    return "".join(quoted[int(part)][1:] if at % 2 else part for at, part in enumerate(word.split(_QUOTED)))
