"""Runs a page's examples in the current folder, in order, as a reader would.

- A block whose first line is `# NAME.yaml`, `.py` or `.csv` is saved under that name. With
  `# NAME.yaml, continued` it is added to that file.
- A link whose text is such a name brings that file from the page that it points to.
- In a `console` block each `$ simcluster …` line must succeed, and print the lines shown under it.
  A line that is just `…` stands for output left out.
- The `python` blocks of a page share their variables.
"""

import contextlib
import glob
import io
import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from simcluster.cli.main import main
from tests.docs.pages import blocks

_FILE = r"[\w-]+\.(?:yaml|py|csv)"


def run_examples(page):
    """Returns all that they printed."""
    variables, printed = {"__name__": "__main__"}, []
    _bring_linked_files(page)
    for block in blocks(page):
        if name := re.match(rf"# ({_FILE})(, continued)?\n", block.text):
            with Path(name[1]).open("a" if name[2] else "w", encoding="utf-8") as file:
                file.write(block.text)
        elif block.language == "console":
            printed += _run_console(block.text)
        elif block.language == "python":
            # Padded, so that a traceback gives the line of the page.
            code = compile("\n" * block.line + block.text, str(page), "exec")
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(code, variables)
            printed.append(output.getvalue())
    return "\n".join(printed)


def _bring_linked_files(page):
    text = page.read_text(encoding="utf-8")
    for name, other in re.findall(rf"\[`({_FILE})`\]\(([^)#]+\.md)", text):
        (block,) = (b for b in blocks(page.parent / other) if b.text.startswith(f"# {name}\n"))
        Path(name).write_text(block.text, encoding="utf-8")


def _run_console(text):
    for exchange in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *shown = exchange.splitlines()
        if command.startswith("simcluster "):
            output = _run_command(command)
            for line in map(_squeezed, shown):
                assert line == "…" or line in _squeezed(output), (
                    f"$ {command}\ndoes not print: {line}\n\n{output}"
                )
            yield output


def _run_command(command):
    """In this process, which saves loading the libraries for every line."""
    words, target = shlex.split(command, comments=True)[1:], None
    if words[-2:-1] == [">"]:
        *words, _, target = words
    words = [match for word in words for match in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
    result = CliRunner().invoke(main, words, prog_name="simcluster", catch_exceptions=False)
    assert result.exit_code == 0, f"$ {command}\nexits {result.exit_code}\n\n{result.output}"
    if target:
        Path(target).write_text(result.stdout, encoding="utf-8")
    return result.output


def _squeezed(text):
    """Where lines wrap depends on the terminal."""
    return " ".join(text.split())
