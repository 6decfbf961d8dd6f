"""The command line: `python launch.py` in a checkout, and `pda-jax` once installed."""

import collections
import contextlib
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import jax
from absl import flags
from ml_collections import ConfigDict, config_flags

from pda_jax import experiments
from pda_jax.experiments import config as configs
from pda_jax.host.programs import keep_compiled
from pda_jax.methods.own import is_own
from pda_jax.ops.choices import require_known

USAGE = """Usage: {program} --config=CONFIG [--workdir=FOLDER] [--config.FIELD=VALUE ...]

To label your own data:
  {program} --config=auto --config.data.source=labelled.csv --config.data.target=unlabelled.csv

CONFIG is a .py file, an earlier run's config.json, or one of: {stock}.
Add --help after a config to see its fields. On several hosts, add --distributed on each.
Compiled code is kept in your cache folder, unless you add --nokeep_compiled."""
_EXPECTED = ValueError, OSError, MemoryError, FloatingPointError, ImportError, flags.Error


def _take_config(arguments: list[str]) -> tuple[ConfigDict | None, list[str]]:
    """Loads the config itself: ml-collections' loader needs `load_module`, and cuts at a colon."""
    rest, config, remaining = [], None, iter(arguments)
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if flag in ("--config", "-config"):
            config = configs.load(value if equals else next(remaining, ""))
        else:
            rest.append(argument)
    return config, rest


def _require_field(flag: str, fields: Any) -> None:
    path, *names = flag.partition("=")[0].lstrip("-").removeprefix("no").split(".")
    for name in names if path == "config" and flag.startswith("-") else ():
        name = name.partition("[")[0]
        require_known(name, fields if isinstance(fields, Mapping) else (), f"field of {path}")
        path, fields = f"{path}.{name}", fields[name]


def _parse(arguments: list[str]) -> tuple[ConfigDict | None, flags.FlagValues]:
    (config, arguments), values = _take_config(arguments), flags.FlagValues()
    if config is None:
        arguments = [a for a in arguments if a in (arguments[0], "-h", "--help")]
    else:
        for flag in arguments[1:]:
            _require_field(flag, config.to_dict())
        config_flags.DEFINE_config_dict("config", config, flag_values=values, sys_argv=arguments)
    flags.DEFINE_string("workdir", None, "Where to write.", flag_values=values)
    flags.DEFINE_bool("distributed", False, "Join a cluster.", flag_values=values)
    flags.DEFINE_bool("keep_compiled", True, "Keep compiled code.", flag_values=values)
    flags.DEFINE_bool("help", False, "Show the fields.", short_name="h", flag_values=values)
    if extra := values(arguments)[1:]:
        raise ValueError(f"Unexpected argument {extra[0]!r}; flags look like --config=auto.")
    return config and values.config, values


def _set_up(values: flags.FlagValues) -> None:
    if not values.keep_compiled:
        jax.config.update("jax_enable_compilation_cache", False)
    elif not jax.config.values["jax_compilation_cache_dir"]:
        try:
            keep_compiled()
        except OSError as error:
            print(f"Compiled code will not be kept: {error}", file=sys.stderr)
    if values.distributed:
        jax.distributed.initialize()


@contextlib.contextmanager
def _each_warning_once() -> Iterator[None]:
    """A benchmark reads each file, and takes each path, many times."""
    log, counts = logging.getLogger("pda_jax"), collections.Counter[str]()

    def is_new(record: logging.LogRecord) -> bool:
        counts[text := record.getMessage()] += 1
        return counts[text] == 1

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def main(arguments: list[str]) -> int:
    """Runs a command line, and returns its exit status."""
    try:
        config, values = _parse(arguments)
        if config is None:
            program = os.path.basename(arguments[0])
            print(USAGE.format(program=program, stock=", ".join(configs.stock())))
            return 0 if values.help else 2
        if values.help:
            print(config)
            return 0
        _set_up(values)
        with _each_warning_once():
            experiments.run(config, values.workdir)
    except _EXPECTED as error:
        if is_own(error):
            raise
        print("Error:", *str(error).split(), *getattr(error, "__notes__", ()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(
            "Interrupted. A sweep or a benchmark goes on if it is given the same --workdir.",
            file=sys.stderr,
        )
        return 130
    return 0


def run() -> None:
    sys.exit(main(sys.argv))
