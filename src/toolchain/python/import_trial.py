"""Imports one installed module by itself, and reports whether that changes anything outside its package.

The question comes as JSON on standard input, and the answer goes to standard output. An import is written
`module` or `module:member`. None of the repository's code is loaded.
"""

from __future__ import annotations

import abc
import atexit
import builtins
import codecs
import contextlib
import copyreg
import ctypes
import gc
import importlib.machinery
import importlib.metadata
import io
import json
import locale
import os
import re
import signal
import socket
import sys
import threading
import types
import warnings
from typing import Any, Iterator

# All that an import may change: caches, and tables whose entries serve only their owner's classes.
HARMLESS = [
    "copyreg.dispatch_table",
    "encodings._cache",
    "linecache.cache",
    "logging._handlerList",
    "logging._handlers",
    "logging.Logger.manager.loggerDict",
    "logging.root._cache",
    "logging._at_fork_reinit_lock_weakset",
    "_ctypes._pointer_type_cache",
    "re._cache",
    "re._cache2",
    "re.RegexFlag._value2member_map_",
    "sys.modules",
    "sys.path_importer_cache",
    "sysconfig._CONFIG_VARS",
    "threading._threading_atexits",
    "typing._cleanups",
    "typing._overload_registry",
    "warnings.filters",
    "zipimport._zip_directory_cache",
    "typing_extensions._overload_registry",
]
CACHE_TYPES = {"_abc_data", "_lru_cache_wrapper", "frame", "ModuleSpec"}
CACHING_MODULES = {
    "platform",
    "sysconfig",
    "certifi.core",
    "importlib.resources",
    "importlib.resources._common",
    "importlib._bootstrap",
    "_frozen_importlib",
}
# These finish setting up other standard modules as they load, which is not the doing of whoever imports them.
LOADED_FIRST = ["ast", "csv", "dataclasses", "decimal", "logging"]
# What these leave for the exit only tidies up after themselves.
TIDY_AT_EXIT = {"certifi", "concurrent", "logging", "multiprocessing", "threading", "weakref"}
CACHE_NAMES = {"__annotations__", "__slotnames__", "__warningregistry__"}
INPUT_HOOKS = ["PyOS_InputHook", "PyOS_ReadlineFunctionPointer"]
OUTSIDE_EVENTS = (
    "os.chdir",
    "os.mkdir",
    "os.remove",
    "os.rename",
    "os.system",
    "subprocess.",
    "socket.connect",
)


class Blocked(BaseException):
    """Passes through a package's own `except ImportError`."""


class Blocker:
    def __init__(self, module: str) -> None:
        self.module = module

    def find_spec(self, name: str, *_: object) -> None:
        if name == self.module:
            raise Blocked


def load(written: str) -> None:
    module, _, member = written.partition(":")
    loaded = __import__(module, fromlist=[member or "__name__"])
    getattr(loaded, member or "__name__")


def is_module(name: str) -> bool:
    """Looks for the files, since asking a package would load it."""
    parts, folders = name.split("."), sys.path
    for part in parts:
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
        if spec is None:
            return False
        folders = list(spec.submodule_search_locations or [])
    return True


def is_loaded_module(value: object) -> bool:
    # `isinstance` would wake a lazy proxy.
    return issubclass(type(value), types.ModuleType)


def is_cache(value: Any) -> bool:
    # Before Django 5, the class behind `reverse_lazy` and its like gets its methods when it is first used.
    is_lazy_class = type(value) is type and value.__qualname__ == "lazy.<locals>.__proxy__"
    return is_lazy_class or type(value).__name__ in CACHE_TYPES


def contents(value: Any) -> list[tuple[object, object]]:
    """What an object holds, each part with its name if it has one."""
    if issubclass(type(value), dict):
        return list(dict.items(value))
    return [(None, part) for part in gc.get_referents(value)]


def fingerprint(value: object) -> list[tuple[int, int]]:
    parts = contents(value)
    # A package gains an attribute for each of its modules that loads. The caller judges those.
    kept = [
        (key, part)
        for key, part in parts
        if not (type(key) is str and (key in CACHE_NAMES or is_loaded_module(part)))
    ]
    # An object's attributes move into a dict when they are first asked for, which changes nothing.
    if not issubclass(type(value), (dict, list, set, tuple, type)):
        with contextlib.suppress(Exception):
            kept = list(object.__getattribute__(value, "__dict__").items())
    return [(id(key), id(part)) for key, part in kept]


class Snapshot:
    """Every object that the modules seen so far can reach, as it was when it was first seen."""

    def __init__(self) -> None:
        self.objects: dict[int, tuple[object, str, list[tuple[int, int]], object]] = {}
        self.modules = {__name__, *CACHING_MODULES}

    def extend(self) -> None:
        modules = {name: it for name, it in sys.modules.items() if is_loaded_module(it)}
        skipped = {id(vars(module)) for module in modules.values()} | {id(it) for it in harmless()}
        for name, module in modules.items():
            is_loading = getattr(vars(module).get("__spec__"), "_initializing", False)
            top = modules.get(name.partition(".")[0], module)
            is_loading = is_loading or getattr(vars(top).get("__spec__"), "_initializing", False)
            if name not in self.modules and not is_loading:
                self.modules.add(name)
                self.add(vars(module), name, skipped)

    def add(self, root: object, name: str, skipped: set[int]) -> None:
        pending = [(root, name)]
        while pending:
            value, path = pending.pop()
            if id(value) in self.objects:
                continue
            # The parts are kept, so that no new object takes one's id.
            state, parts = fingerprint(value), contents(value)
            self.objects[id(value)] = (value, path, state, parts)
            for key, part in parts:
                is_leaf = type(part) in (str, int, float, bytes, types.CodeType) or is_loaded_module(part)
                if not is_leaf and id(part) not in skipped and not is_cache(part):
                    is_named = value is root and type(key) is str
                    pending.append((part, f"{path}.{key}" if is_named else path))

    def changed(self) -> Iterator[str]:
        for value, path, state, _ in self.objects.values():
            if fingerprint(value) != state:
                yield path


def harmless() -> Iterator[object]:
    # This script's own hooks.
    yield builtins.__import__
    yield type(os.environ).__getitem__
    yield codecs.register
    yield abc.ABCMeta.register
    yield atexit.register
    for path in HARMLESS:
        module, *attributes = path.split(".")
        value: object = sys.modules.get(module)
        for attribute in attributes:
            value = getattr(value, attribute, None)
        yield value


def is_broad(warning_filter: tuple[Any, ...]) -> bool:
    """A filter for a package's own category, or for one message, hides nothing of anyone else's."""
    _, message, category, module, _ = warning_filter
    return message is None and module is None and category.__module__ == "builtins"


def process_state(known: set[str]) -> dict[str, object]:
    """What lies in C or in a table that is otherwise harmless. `known` are the modules loaded before."""
    mask = os.umask(0o022)
    os.umask(mask)
    return {
        "the signal handlers": [signal.getsignal(number) for number in sorted(signal.valid_signals())],
        "the locale": locale.setlocale(locale.LC_ALL),
        "the recursion limit": sys.getrecursionlimit(),
        "the timeout of sockets": socket.getdefaulttimeout(),
        "the threads": threading.active_count(),
        "the line editor": [ctypes.c_void_p.in_dll(ctypes.pythonapi, hook).value for hook in INPUT_HOOKS],
        "the mask of new files": mask,
        "which warnings show": [it for it in warnings.filters if it[0] == "error" or is_broad(it)],
        "how other types are copied": [it for it in copyreg.dispatch_table if it.__module__ in known],
    }


def observe(written: str) -> tuple[list[str], list[str]]:
    """What the import changes, and the environment variables that it reads."""
    effects: list[str] = []
    variables: list[str] = []
    snapshot, package = Snapshot(), written.partition(":")[0].partition(".")[0]
    real_import, real_read = builtins.__import__, type(os.environ).__getitem__

    def importing(name: str, importer: Any = None, *rest: Any, **keywords: Any) -> Any:
        count = len(sys.modules)
        module = real_import(name, importer, *rest, **keywords)
        asker = str((importer or {}).get("__name__")).partition(".")[0]
        source = module.__name__.partition(".")[0] if is_loaded_module(module) else asker
        if len(sys.modules) > count and source not in (asker, package):
            snapshot.extend()
        return module

    def reading(environment: Any, name: str) -> Any:
        variables.append(name)
        return real_read(environment, name)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and arguments[0] != os.devnull
        if is_write or event.startswith(OUTSIDE_EVENTS):
            effects.append(f"the world outside, through `{event}`")
        # That is how a plugin reaches into another package's C, where no snapshot can follow.
        if event == "ctypes.dlopen" and os.path.isabs(arguments[0] or ""):
            effects.append("a library of C code")

    def registering(base: Any, subclass: Any) -> Any:
        if subclass.__module__ in known and base.__module__ in known:
            effects.append(f"what counts as a `{base.__name__}`")
        return real_register(base, subclass)

    def leaving(work: Any, *arguments: object, **keywords: object) -> Any:
        asker = sys._getframe(1).f_globals["__name__"].partition(".")[0]
        if asker not in TIDY_AT_EXIT:
            effects.append("what happens at the exit")
        return work

    output, known, real_register = io.StringIO(), set(sys.modules), abc.ABCMeta.register
    abc.ABCMeta.register = registering  # type: ignore[method-assign,assignment]
    atexit.register = leaving  # type: ignore[assignment]
    builtins.__import__ = importing  # type: ignore[assignment]
    type(os.environ).__getitem__ = reading  # type: ignore[method-assign]
    codecs.register = lambda _: effects.append("the codecs")
    codecs.register_error = lambda *_: effects.append("how codecs handle errors")
    sys.addaudithook(audit)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        before = process_state(known)
        snapshot.extend()
        load(written)
        effects += [name for name, state in process_state(known).items() if state != before[name]]
        effects += ["the output"] if output.getvalue() else []
        effects += [f"`{path}`" for path in snapshot.changed()]
    return effects, variables


def start_django(apps: list[str]) -> None:
    """Most of Django loads only once it has settings. These name only the built-in apps in use."""
    with contextlib.suppress(ImportError):
        django, conf = (importlib.import_module(name) for name in ("django", "django.conf"))
        # In older releases, the views of `auth` read the key as they load.
        conf.settings.configure(INSTALLED_APPS=apps, SECRET_KEY="made-up")
        django.setup()


def optional_users(package: str, others: set[str]) -> list[str]:
    """Those of the other packages that list this one as an extra, and so load it only once they need it."""
    installed = [
        (it, {file.parts[0].partition(".")[0] for file in it.files or []})
        for it in importlib.metadata.distributions()
    ]
    names = [re.sub(r"[-_.]", "[-_.]", it.metadata["Name"]) for it, tops in installed if package in tops]
    extra = re.compile(rf"(?i)({'|'.join(names)})\b[^;]*;.*extra == .(?!dev|doc|test)")
    users = [tops for it, tops in installed if names and any(map(extra.match, it.requires or []))]
    return sorted(others.intersection(top for tops in users for top in tops))


def answer(question: dict[str, Any]) -> dict[str, Any]:
    written = question["import"]
    module, _, member = written.partition(":")
    package = module.partition(".")[0]
    imported = {re.split("[.:]", other)[0] for other in question["before"] + question["elsewhere"]}
    if package not in imported and (users := optional_users(package, imported)):
        return {"effects": [], "submodules": [], "variables": [], "extra_of": users[0]}

    apps = [name for name in question["named"] if name.startswith("django.contrib.") and name.count(".") == 2]
    if apps:
        start_django(apps)
    for earlier in question["before"]:
        load(earlier)
    if module in sys.modules and (not member or member in vars(sys.modules[module])):
        return {"effects": [], "submodules": [], "variables": []}

    # What the rest of the program uses is loaded first, unless it would load this module anyway.
    blocker: Any = Blocker(f"{module}.{member}" if member and is_module(f"{module}.{member}") else module)
    sys.meta_path.insert(0, blocker)
    for other in question["elsewhere"]:
        with contextlib.suppress(Exception, Blocked):
            load(other)
    sys.meta_path.remove(blocker)

    for standard in LOADED_FIRST:
        load(standard)
    known = set(sys.modules)
    effects, variables = observe(written)
    # A module takes its place in this table when it has loaded, so one after its package is not part of that.
    order = {name: place for place, name in enumerate(sys.modules)}
    parts = [name for name in order if name.startswith(f"{package}.") and name not in known]
    submodules = [name for name in parts if order[name] > order.get(package, 0)]
    submodules = [name for name in submodules if order[name] > order.get(name.rpartition(".")[0], 0)]
    loaded = [name for name in order if name not in known and "." in name]
    others = [name for name in loaded if order[name] > order.get(name.rpartition(".")[0], 0)]
    submodules += [name for name in others if not name.startswith(f"{package}.")]
    return {"effects": effects, "submodules": submodules, "variables": variables}


def main() -> None:
    question = json.load(sys.stdin)
    gc.disable()
    with contextlib.redirect_stdout(io.StringIO()):
        try:
            result = answer(question)
        except Exception as error:
            result = {"failure": f"{type(error).__name__}: {error}"}
    print("\n" + json.dumps(result), flush=True)
    # A package's threads and exit hooks need not be waited for.
    os._exit(0)


main()
