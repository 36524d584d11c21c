"""What does not depend on the database: addresses, TLS, nginx and connections."""

import json
import resource
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

from .case import CHECKOUT, Case
from .serving import make_token
from .synthetic import entry, summary

NGINX = """daemon off; master_process off; pid nginx.pid; events {}
http { access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
       uwsgi_temp_path t; scgi_temp_path t; include jobprof.conf; }"""


class Network(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.certificate, cls.key = (str(cls.folder / f"server.{each}") for each in ("crt", "key"))
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=localhost",
                        "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1",
                        "-keyout", cls.key, "-out", cls.certificate],
                       check=True, stderr=subprocess.DEVNULL)

    def curl(self, *arguments, body=None):
        done = subprocess.run(["curl", "-sS", "--noproxy", "*", "--max-time", "60", "--cacert",
                               self.certificate, "-w", "%{http_code}", *map(str, arguments)],
                              input=body, stdout=subprocess.PIPE, check=True)
        return int(done.stdout[-3:]), done.stdout[:-3].decode()

    def sign_in(self, url, *options):
        """The cookie's fields in curl's jar: host, subdomains, path, secure."""
        jar = self.folder / "jar"
        self.curl(*options, "-c", jar, "-H", "Content-Type: application/json", "-d",
                  json.dumps({"token": self.admin}), f"{url}/api/v1/session")
        return jar, jar.read_text().splitlines()[-1].split("\t")[:4]

    def start_nginx(self):
        link = self.folder / "nginx.socket"
        example = (CHECKOUT / "etc/jobprof-nginx.conf").read_text()
        for old, new in {"PROXY_TOKEN": make_token(self.database, "proxy", "nginx"),
                         "listen 443": f"listen unix:{link}", "/etc/jobprof": str(self.folder),
                         ":8470": f":{self.server.port}"}.items():
            example = example.replace(old, new)
        (self.folder / "jobprof.conf").write_text(example)
        (self.folder / "nginx.conf").write_text(NGINX)
        (self.folder / "htpasswd").write_text("u1:{PLAIN}one\n")
        nginx = subprocess.Popen([shutil.which("nginx") or "/usr/sbin/nginx", "-p", self.folder,
                                  "-c", "nginx.conf", "-g", "error_log stderr crit;"])
        self.addCleanup(nginx.wait)
        self.addCleanup(nginx.kill)
        while not (self.folder / "nginx.pid").exists():
            self.assertIsNone(nginx.poll())
            time.sleep(0.01)
        return "--unix-socket", link

    def test_the_nginx_example_serves_users_admins_and_uploaders_under_a_sub_path(self):
        via, url = self.start_nginx(), "https://localhost/jobprof"
        user = (*via, "-u", "u1:one")
        entries = self.ours([entry(1, {**summary(), "padding": "x" * 2**21}), entry(2, user="u2")])
        status, text = self.curl(*via, "-H", f"Authorization: Bearer {self.uploader}",
                                 "--data-binary", "@-", f"{url}/api/v1/jobs", body=entries)
        self.assertEqual((status, text.count("stored")), (200, 2))

        def listed(*options):
            status, text = self.curl(*options, f"{url}/api/v1/jobs?cluster={self.cluster}")
            return [job["id"] for job in json.loads(text)["jobs"]] if status == 200 else status

        self.assertEqual(listed(*user), ["1"])
        self.assertEqual(listed(*user, "-H", "X-Remote-User: u2"), ["1"])
        for options in ((), ("-u", "u2:one"), ("-H", "X-Remote-User: u2"),
                        ("-H", "X-Remote-User: u2", "-H", "Authorization: Bearer wrong")):
            self.assertEqual(listed(*via, *options), 401)
        jar, cookie = self.sign_in(url, *user)
        self.assertEqual((cookie[2].rstrip("/"), cookie[3]), ("/jobprof/api/v1", "TRUE"))
        self.assertEqual(listed(*user, "-b", jar), ["2", "1"])
        self.assertEqual([self.curl(*user, url + path)[0] for path in ("", "/", "/jobs/test/1")],
                         [301, 200, 200])

    def test_tls_directly(self):
        server = self.start_server(self.database, "--tls-cert", self.certificate, "--tls-key",
                                   self.key)
        self.assertEqual(server.url, f"https://127.0.0.1:{server.port}")
        jar, cookie = self.sign_in(server.url)
        self.assertEqual(cookie[3], "TRUE")
        self.assertEqual(self.curl("-b", jar, f"{server.url}/api/v1/me")[0], 200)

    def test_a_port_alone_means_loopback_and_sigterm_ends_it_well(self):
        server = self.start_server(self.database, listen=" :0 ")
        self.assertEqual(server.url, f"http://127.0.0.1:{server.port}")
        self.assertEqual(server.stop(), 0)

    def test_a_bad_command_line_names_the_cause(self):
        serve = ("serve", "--listen=:0")
        for arguments, status, cause in [
                (("serve", f"--listen=127.0.0.1:{self.server.port}"), 1, "already in use"),
                (("serve", "--listen=localhost"), 2, "HOST:PORT"),
                (("serve", "--listen=*:0"), 2, "for all addresses"),
                (("serve", "--listen=http://127.0.0.1:0"), 2, "HOST:PORT"),
                ((*serve, "--tls-key", self.key), 2, "go together"),
                ((*serve, "--tls-key", self.key, "--tls-cert", "absent"), 1, "absent"),
                ((*serve, "--tls-key", self.key, "--tls-cert", self.key), 1, "TLS certificate"),
                (("token", "--role=root", "x"), 2, "upload, admin, proxy or mail"),
                (("token", "--role=admin"), 2, "NAME"), (("revoke", "999"), 1, "no token"),
                (("sevre",), 2, "sevre"), (("digest", "--dais"), 2, "--dais")]:
            self.assertIn(cause, self.run_command(*arguments, status=status))
        for database, cause in [(self.folder / "typo.db", "No such file"),
                                (self.certificate, "not a database"),
                                ("mysql://x", "postgresql://"),
                                (f"postgresql:///x?host={self.folder}", "No such file")]:
            self.assertIn(cause, self.run_command("digest", database=str(database), status=1))

    def test_connections_past_the_limit_are_told_so(self):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if most < 2000:
            self.skipTest("too few files may be open")
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        server = self.start_server(self.database)
        with ExitStack() as links:
            for _ in range(1200):
                links.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            self.assert_refused(self.request("GET", "/healthz", server=server), 503,
                                "1200 connections")
        self.assertLess(server.peak_mib(), 256)
