"""The programs of the field test. Each function records one, and compares one figure."""

import http.client
import json
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from recording import Comparison, Recording, free_port, percent

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests/workloads/field"
LOAD_SECONDS = 4


def while_loading() -> Iterator[None]:
    end = time.monotonic() + LOAD_SECONDS
    while time.monotonic() < end:
        yield


def request_repeatedly(port: int, paths: list[str]) -> dict[str, list[bytes]]:
    replies: dict[str, list[bytes]] = {path: [] for path in paths}
    for _ in while_loading():
        for path in paths:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
            connection.request("GET", path, headers={"Accept-Encoding": "gzip"})
            reply = connection.getresponse()
            if reply.status != 200:
                raise RuntimeError(f"{path} gave the status {reply.status}")
            replies[path].append(reply.read()[:64])
            connection.close()
    return replies


def compare_own_times(run: Recording, seconds: dict[str, float]) -> Comparison:
    """The share of the first of several functions, which have measured their own CPU time."""
    first = next(iter(seconds))
    ours = percent(run.weight(first), run.weight("|".join(seconds)))
    return Comparison(first, ours, percent(seconds[first], sum(seconds.values())), "its own clock")


def wsgi_server(run: Recording, command: str) -> Comparison:
    shutil.copy(WORKLOADS / "shop.py", run.folder)
    port = free_port()
    with run.serving(command.format(address=f"127.0.0.1:{port}"), port, "server.pid"):
        replies = request_repeatedly(port, ["/compare_texts", "/export_orders"])
    return compare_own_times(
        run, {path[1:]: sum(map(float, times)) for path, times in replies.items()}
    )


def uwsgi(run: Recording) -> Comparison:
    return wsgi_server(
        run,
        "uwsgi_python3 --master --processes 2 --http-socket {address} --module shop "
        "--pidfile server.pid --disable-logging",
    )


def gunicorn(run: Recording) -> Comparison:
    return wsgi_server(
        run, "gunicorn --workers 2 --threads 2 --bind {address} --pid server.pid shop"
    )


def pandas(run: Recording) -> Comparison:
    shutil.copy(WORKLOADS / "sales.py", run.folder)
    return compare_own_times(run, json.loads(run.record("python3 sales.py")))


def tsc(run: Recording) -> Comparison:
    shutil.copytree(ROOT / "node_modules/typescript", run.folder / "typescript")
    shutil.copytree(ROOT / "web/src", run.folder / "web/src")
    shutil.copy(ROOT / "web/tsconfig.json", run.folder / "web")
    output = run.record("node typescript/lib/tsc.js --project web --extendedDiagnostics")
    seconds = {name: float(time) for name, time in re.findall(r"(\w+) time: +([\d.]+)s", output)}
    checking = run.weight("checkSourceFile")
    return Comparison(
        "checking",
        percent(checking, run.weight("checkSourceFile|createSourceFile|bindSourceFile")),
        percent(seconds["Check"], seconds["Check"] + seconds["Parse"] + seconds["Bind"]),
        "its own wall times",
        tolerance=10,
    )


def maven(run: Recording) -> Comparison:
    """`validate` needs no plugin, and so no download."""
    names = [f"module{i}" for i in range(600)]
    group = "<groupId>shop</groupId><version>1</version>"

    def write_project(folder: str, name: str, body: str) -> None:
        run.write(
            f"{folder}/pom.xml",
            f"<project><modelVersion>4.0.0</modelVersion>{group}<artifactId>{name}</artifactId>"
            f"<packaging>pom</packaging>{body}</project>",
        )

    write_project(
        ".", "all", f"<modules>{''.join(f'<module>{n}</module>' for n in names)}</modules>"
    )
    for i, name in enumerate(names):
        needs = "".join(
            f"<dependency>{group}<artifactId>{other}</artifactId></dependency>"
            for other in names[max(i - 10, 0) : i]
        )
        parent = f"<parent>{group}<artifactId>all</artifactId></parent>"
        write_project(name, name, f"{parent}<dependencies>{needs}</dependencies>")
    run.environment["MAVEN_OPTS"] = (
        f"-Duser.home={run.folder} -XX:FlightRecorderOptions=stackdepth=256 "
        "-XX:StartFlightRecording=filename=maven.jfr,settings=none,"
        "+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=2ms"
    )
    run.record("mvn --offline --quiet validate")
    samples = run.run("jfr print --events ExecutionSample --stack-depth 256 maven.jfr").split(
        "jdk.ExecutionSample"
    )
    part, whole = "DefaultModelBuilder.build", "DefaultMaven.doExecute"
    return Comparison(
        part,
        percent(run.weight(f".*{part}"), run.weight(f".*{whole}")),
        percent(sum(f"{part}(" in s for s in samples), sum(f"{whole}(" in s for s in samples)),
        "JFR",
        # JFR takes no samples while the JVM loads classes or waits for files.
        tolerance=15,
    )


def gofmt(run: Recording) -> Comparison:
    sources = Path(run.run("go env GOROOT").strip(), "src/cmd/compile").resolve()
    folders = " ".join(str(sources / "internal" / name) for name in ("ssa", "ssagen", "walk"))
    run.record(f"gofmt -l -cpuprofile cpu.pprof {folders}")
    top = run.run("go tool pprof -top -cum cpu.pprof")
    part = "go/parser.ParseFile"
    row = re.search(rf"([\d.]+)% +{part}$", top, re.MULTILINE)
    theirs = float(row[1]) if row else 0
    ours = percent(run.weight(part), run.weight())
    # Go's profiler takes only about a hundred samples of this run.
    return Comparison(part, ours, theirs, "Go's profiler", tolerance=10)


def postgres_command(run: Recording, folder: str, port: int) -> str:
    programs = run.conda("postgresql") / "bin"
    run.run(f"{programs}/initdb --no-sync --username shop {folder}")
    return f"{programs}/postgres -D {folder} -h 127.0.0.1 -p {port} -k {run.folder} -F"


def psql_command(run: Recording, port: int) -> str:
    """Returns once the server takes connections."""
    programs = run.conda("postgresql") / "bin"
    client = f"-h 127.0.0.1 -p {port} -U shop -d postgres"
    run.run(f"sh -c 'until {programs}/pg_isready {client}; do sleep 0.1; done'")
    return f"{programs}/psql {client} -At"


def postgresql(run: Recording) -> Comparison:
    port = free_port()
    query = "SELECT max(md5(i::text)), avg(sqrt(i::numeric)) FROM generate_series(1, 50000) i"
    with run.serving(
        postgres_command(run, "data", port), port, "data/postmaster.pid", with_perf=True
    ):
        psql = psql_command(run, port)
        for _ in while_loading():
            run.run(f'{psql} -c "{query}"')
    return run.compare_library_with_perf("postgres", "postgres")


def configured_nginx(run: Recording, http: str) -> str:
    """Writes a configuration with these settings for HTTP, and returns the command for nginx."""
    folders = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{name}_temp_path {name};" for name in folders)
    run.write(
        "nginx.conf",
        f"""daemon off; worker_processes 2; pid server.pid; error_log stderr; events {{}}
        http {{ access_log access.log; {temporary} {http} }}""",
    )
    return f"{run.conda('nginx')}/sbin/nginx -p {run.folder} -c nginx.conf -e stderr"


def nginx(run: Recording) -> Comparison:
    port = free_port()
    run.write("site/index.html", "".join(f"<p>Order {i * 7919 % 10007}</p>" for i in range(2000)))
    server = configured_nginx(run, f"gzip on; server {{ listen 127.0.0.1:{port}; root site; }}")
    with run.serving(server, port, "server.pid", with_perf=True):
        request_repeatedly(port, ["/"])
    return run.compare_library_with_perf("nginx", "libz")


def musl(run: Recording) -> Comparison:
    """Duktape, built as Alpine builds BusyBox: small, stripped, with no unwind tables."""
    program = run.tools / "duktape"
    if not program.exists():
        flags = ["-Os", "-s", "-fno-asynchronous-unwind-tables", "-I/usr/share/duktape"]
        sources = [str(WORKLOADS / "duktape_main.c"), "/usr/share/duktape/duktape.c"]
        subprocess.run(["musl-gcc", *flags, *sources, "-o", str(program)], check=True)
    run.record(str(program), with_perf=True)
    return run.compare_library_with_perf("duktape", "libc")


PROGRAMS: list[Callable[[Recording], Comparison]] = [
    uwsgi,
    gunicorn,
    pandas,
    tsc,
    maven,
    gofmt,
    postgresql,
    nginx,
    musl,
]
