"""Programs with one slow line, marked `planted`. Each function records one, and names its file."""

import shutil
from collections.abc import Callable
from pathlib import Path

from programs import WORKLOADS, configured_nginx, request_repeatedly
from recording import Recording, free_port
from services import link_express

DEBIAN_MAVEN_REPOSITORY = Path("/usr/share/maven-repo")


def pandas_line(run: Recording) -> Path:
    shutil.copy(WORKLOADS / "etl.py", run.folder)
    run.record("python3 etl.py")
    return run.folder / "etl.py"


def express_line(run: Recording) -> Path:
    link_express(run)
    shutil.copy(WORKLOADS / "catalog.js", run.folder / "catalog.mjs")
    port = free_port()
    with run.serving(f"node catalog.mjs {port}", port, "server.pid"):
        request_repeatedly(port, ["/products/7"])
    return run.folder / "catalog.mjs"


def debian_plugin(name: str) -> str:
    """Debian has a jar of only one version of a plugin."""
    jar = next(DEBIAN_MAVEN_REPOSITORY.glob(f"org/apache/maven/plugins/{name}/*/*.jar"))
    return f"<plugin><artifactId>{name}</artifactId><version>{jar.parent.name}</version></plugin>"


def maven_line(run: Recording) -> Path:
    """Maven compiles a project, and runs its test in a second JVM."""
    shutil.copytree(WORKLOADS / "billing", run.folder, dirs_exist_ok=True)
    run.folder.chmod(0o777)
    plugins = "".join(
        debian_plugin(f"maven-{name}-plugin") for name in ("resources", "compiler", "surefire")
    )
    run.write(
        "pom.xml",
        f"""<project><modelVersion>4.0.0</modelVersion>
        <groupId>com.shop</groupId><artifactId>billing</artifactId><version>1</version>
        <properties><maven.compiler.release>11</maven.compiler.release></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
        <version>4.x</version><scope>test</scope></dependency></dependencies>
        <build><plugins>{plugins}</plugins></build></project>""",
    )
    run.environment["MAVEN_OPTS"] = f"-Duser.home={run.folder}"
    run.record(f"mvn --offline --quiet -Dmaven.repo.local={DEBIAN_MAVEN_REPOSITORY} test")
    return run.folder / "src/main/java/com/shop/Invoices.java"


def php_fpm_line(run: Recording) -> Path:
    """nginx passes each request to one of two workers. Both servers are recorded."""
    shutil.copy(WORKLOADS / "storefront.php", run.folder)
    port = free_port()
    run.write(
        "fpm.conf",
        f"[global]\ndaemonize = no\nerror_log = {run.folder}/fpm.log\n"
        f"[shop]\nlisten = {run.folder}/fpm.sock\npm = static\npm.max_children = 2\n",
    )
    nginx = configured_nginx(
        run,
        f"""server {{ listen 127.0.0.1:{port}; location / {{
          fastcgi_pass unix:{run.folder}/fpm.sock; fastcgi_param REQUEST_METHOD $request_method;
          fastcgi_param SCRIPT_FILENAME {run.folder}/storefront.php; }} }}""",
    )
    fpm = max(Path("/usr/sbin").glob("php-fpm*"))
    run.write(
        "serve.sh",
        f"{fpm} -y fpm.conf &\nuntil [ -S fpm.sock ]; do sleep 0.1; done\n{nginx}\nkill $!\nwait\n",
    )
    with run.serving("sh serve.sh", port, "server.pid"):
        request_repeatedly(port, ["/"])
    return run.folder / "storefront.php"


def puma_line(run: Recording) -> Path:
    """Puma forks two workers, each with a pool of threads."""
    shutil.copy(WORKLOADS / "orders.ru", run.folder)
    port = free_port()
    server = f"puma --workers 2 --bind tcp://127.0.0.1:{port} --pidfile server.pid orders.ru"
    with run.serving(server, port, "server.pid"):
        request_repeatedly(port, ["/"])
    return run.folder / "orders.ru"


PLANTED: list[Callable[[Recording], Path]] = [
    pandas_line,
    express_line,
    maven_line,
    php_fpm_line,
    puma_line,
]
