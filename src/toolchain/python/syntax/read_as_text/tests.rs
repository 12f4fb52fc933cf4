use super::super::tests::compare_in;

const OLD: &str = "# Version 1.2\nVERSION = '1.2'\n\n\ndef main():\n    print(f'ready')\n\n\nmain()";

/// Whether a file beside `app.py` holds the removal of a needless `f`.
fn holds(path: &str, text: &str) -> bool {
    !compare_in(&[(path, text)], OLD, &OLD.replace("f'", "'")).refusals.is_empty()
}

#[test]
fn python_that_only_takes_what_did_not_change_holds_nothing() {
    for reader in [
        "import re\nwith open('app.py') as f:\n v = re.search(r'Version (\\S+)', f.read())\nwith open('a.md') as f:\n print(len(f.read()))",
        "import re\nfrom pathlib import Path\nP = re.compile('VERSION = (.*)')\nP.findall(Path('app.py').read_text())",
        "for line in open('app.py'):\n if line.startswith('VERSION'):\n  print(line)",
        "def load(path):\n with open(path) as f:\n  return 1, f.read()\ndef bump():\n name = 'app.py'\n n, text = load(name)\n open(name, 'w').write(text.replace(f'# Version {n}', 'x'))",
        "import subprocess, sys\nsubprocess.run([sys.executable, 'app.py'])\nsubprocess.run(['git', 'add', 'app.py'])",
        "import sys\nprint(f'usage: {sys.argv[0]} FILE')\nopen(sys.argv[1]).read()",
        "import tool\nprint(open(tool.__file__).read())",
        "import os\nfor name in os.listdir('photos'):\n open(name).read()",
        "import glob\nfor name in glob.glob('*.csv'):\n open(name).read()",
        "import os, platform\nopen(platform.system(), mode='w').write(str(os.listdir()))",
    ] {
        assert!(!holds("tool.py", reader), "{reader}");
    }
}

#[test]
fn python_that_does_anything_else_with_the_text_holds_the_change() {
    for reader in [
        "import re\nre.findall(r\"f'(.*)'\", open('app.py').read())",
        "import re\nre.search('main', open('app.py').read()).start()",
        "import re\nre.search(pattern, open('app.py').read())",
        "import zlib\nzlib.crc32(open('app.py', 'rb').read())",
        "print(open('app.py').read())",
        "open('copy', 'w').write(open('app.py').read())",
        "open('app.py', 'w').write(open('app.py').read().replace('print(f', 'log(f'))",
        "for line in open('app.py'):\n if 'print' in line:\n  print(line)",
        "def read():\n return 1, open('app.py').read()\nprint(read())",
        "import app as main\nprint(open(main.__file__).read())",
        "import boto3\nboto3.upload('app.py')",
        "import sys\nopen(sys.argv[:1][0]).read().count('f')",
        "import os\nfor name in os.listdir():\n open(name).read()",
        "import os\nhere = os.path.dirname(__file__)\nfor _, _, names in os.walk(here):\n open(names[0]).read()",
        "import sys\nopen(sys._getframe(1).f_code.co_filename).read().count('f')",
        "import importlib.util\nspec = importlib.util.find_spec('app')\nopen(spec.origin).read().count('f')",
    ] {
        assert!(holds("tool.py", reader), "{reader}");
    }
}

#[test]
fn a_script_that_may_read_the_file_holds_the_change() {
    for script in [
        "for f in *; do\n wc -c \"$f\"\ndone",
        "FILES=$(git ls-files)\nsha1sum $FILES",
        "FILES='*.py'\ngrep print $FILES",
        "find . -type f | xargs grep print",
        "grep -nr print .",
        "grep 'a;b' -r .",
        "black . && wc -c app.py",
        "version=$(sed -n 6p app.py)",
        "grep -A5 version app.py",
        "check app.py",
        "echo ok && wc -c app.py",
    ] {
        assert!(holds("build.sh", script), "{script}");
    }
    assert!(holds("files.txt", "app.py\n"));
}

#[test]
fn a_script_that_only_runs_it_or_reads_other_files_holds_nothing() {
    for script in [
        "uv run app.py | tail -1",
        "chmod +x app.py",
        "grep VERSION app.py",
        "find . -name '*.py[cod]' -exec cat {} +",
        "find logs -type f | xargs grep error",
        "scp app.py pi:",
        "pylint $(git ls-files '*.py')",
        "  paths: ['**.py', '*.py']",
        "    - 'src/*.py'",
        "sed -i 's/VERSION/2/' app.py",
        "export FLASK_APP=app.py",
        "flask --app app.py run",
        "COPY requirements.txt app.py ./",
        "ruff check --fix tool.py app.py",
        "\t@echo \"Starting app.py\"",
        "grep -q ok log && pip install -r requirements.txt",
    ] {
        assert!(!holds("build.sh", script), "{script}");
    }
}

#[test]
fn a_document_holds_the_change_only_with_a_command_that_reads_more_than_the_version() {
    assert!(holds("README.md", "Submit `cat app.py | pbcopy`."));
    for line in ["git tag v$(grep \"# Version\" app.py | cut -c 11-)", "@patch('app.main')  # in app.py"] {
        assert!(!holds("README.md", line), "{line}");
    }
}
