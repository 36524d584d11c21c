import re
import subprocess
import time

from .case import CHECKOUT, OPENAPI, VIEWS, Case, resolved, sql
from .serving import make_token
from .synthetic import DAY, entry, function, slow_node, stamp, summary

JSON = {"Content-Type": "application/json"}
READ_ROUTES = [path.format(cluster="test", id=1) for path, item in OPENAPI["paths"].items()
               if "get" in item and item["get"].get("security") != []]


class Access(Case):
    def sign_in(self, token, **headers):
        return self.request("POST", "/api/v1/session", f'{{"token": "{token}"}}', None,
                            {**JSON, **headers})

    def test_the_routes_and_their_parameters_are_those_of_openapi(self):
        source = "".join((CHECKOUT / "server/http" / name).read_text()
                         for name in ("routes.c", "files.c"))
        self.assertEqual(
            {(method.lower(), path) for method, path in re.findall(r'{"(\w+)", "(/.*?)"', source)
             if not path.endswith((".css", ".js", ".svg"))},
            {(method, path) for path, item in OPENAPI["paths"].items() for method in item})
        for path, item in OPENAPI["paths"].items():
            reply = self.request("GET", path + "?unknown=1", token=self.admin)
            if reply.status == 400:
                names = [each["name"] for each in map(resolved, item["get"].get("parameters", []))
                         if each["in"] == "query"]
                self.assertEqual(reply.json["error"].split(": ")[1].split(), names or ["none"])
            elif "{secret}" not in path:
                self.assertEqual(reply.status, 200 if "get" in item else 405)
        self.assertEqual(self.request("GET", "/api/v1/openapi.json").json, OPENAPI)

    def test_reading_needs_more_than_an_upload_token(self):
        self.assertEqual(len(READ_ROUTES), 15)
        for route in READ_ROUTES:
            self.assertEqual([self.request("GET", route, token=token).status
                              for token in (None, "wrong", self.uploader)], [401, 401, 403], route)

    def test_only_an_upload_token_writes(self):
        proxy = make_token(self.database, "proxy", self.cluster)
        admin = make_token(self.database, "admin", self.cluster)
        self.assertEqual([self.request("POST", "/api/v1/jobs", self.ours([entry(1)]), token).status
                          for token in (None, "wrong", proxy, admin)], [401, 401, 403, 403])
        self.assertEqual(self.jobs(), [])

    def test_a_user_behind_the_proxy_sees_only_their_own_on_every_route(self):
        def jobs_of(name, first_id):
            return [entry(first_id + index, summary(
                4, seconds, app=name, ranks=4, library=name, findings=[slow_node("n1", 1)],
                functions={name: function(1, 1, 8)}), user=name, account=name, name=name,
                seconds=seconds, start=time.time() - days * DAY)
                for index, (days, seconds) in enumerate([(50, 100)] * 5 + [(2, 200)] * 3)]

        def answers(query=""):
            replies = [self.request("GET", f"{route}{query}", None, proxy, {"X-Remote-User": "u1"})
                       for route in routes]
            return [(reply.status, reply.body) for reply in replies]

        proxy = make_token(self.database, "proxy", "nginx")
        days = f"from={stamp(time.time() - 9 * DAY)}&to={stamp(time.time())}"
        own = [f"/api/v1/{route}" for route in (
            *(f"{view}?{days}" for view in VIEWS), f"rankings?by=user&{days}", "jobs?to=",
            "jobs?format=csv", "jobs?finding=slow-node")]
        routes = own + [f"/api/v1/{route}" for route in (
            "jobs?q=20", "jobs?id=20", "jobs?account=u2", f"rankings?app=u2&{days}")]
        empty = answers()
        self.upload(*jobs_of("u1", 10))
        alone = answers()
        self.upload(*jobs_of("u2", 20))
        self.assertEqual([route for route, one, other in zip(routes, alone, empty) if one != other],
                         own)
        self.assertEqual((answers(), answers("&user=u1"), answers("&user=u2")),
                         (alone, alone, empty))
        routes = [f"/api/v1/jobs/{self.cluster}/10", f"/api/v1/jobs/{self.cluster}/20", "/metrics"]
        routes += [f"{route}/document" for route in routes[:2]]
        self.assertEqual([status for status, _ in answers()], [200, 404, 403, 200, 404])

    def test_the_proxy_must_name_exactly_one_user(self):
        proxy = make_token(self.database, "proxy", "nginx")
        for headers in ({}, {"X-Remote-User": ""}, {"X-Remote-User": "u1", "x-remote-user": "u2"}):
            self.assert_refused(self.request("GET", "/api/v1/me", None, proxy, headers), 403,
                                "one X-Remote-User header")
        named = {"X-Remote-User": "u1"}
        self.assertEqual(self.request("GET", "/api/v1/me", None, proxy, named).json,
                         {"role": "user", "name": "u1", "session": False})
        self.assertEqual(self.request("GET", "/api/v1/me", None, None, named).status, 401)
        self.assert_refused(self.request("GET", "/api/v1/me", None, proxy, named,
                                         self.start_server(self.database)), 403, "--user-header")

    def test_a_session_ends_at_sign_out_at_revocation_and_with_age(self):
        token = make_token(self.database, "admin", "leaver")
        cookies = [self.sign_in(f" {token} ").headers["Set-Cookie"].split("; ") for _ in range(2)]
        self.assertEqual(cookies[0][1:], ["Max-Age=43200", "HttpOnly", "SameSite=Strict"])
        first, second = ({"Cookie": cookie[0]} for cookie in cookies)

        def statuses(*sessions):
            return [self.request("GET", "/api/v1/me", headers=each).status for each in sessions]

        self.assertEqual(self.request("GET", "/api/v1/me", headers=first).json,
                         {"role": "admin", "name": "leaver", "session": True})
        reply = self.request("DELETE", "/api/v1/session", headers=first)
        self.assertIn("Max-Age=0", reply.headers["Set-Cookie"])
        self.assertEqual(statuses(first, second), [401, 200])
        token_id = re.search(r"(?m)^(\d+) +admin +\S+Z +- +leaver$", self.run_command("tokens"))[1]
        self.run_command("revoke", token_id)
        self.assertRegex(self.run_command("tokens"), r"Z +\S+Z +leaver\n")
        self.assertEqual(statuses(second, {"Authorization": f"Bearer {token}"}), [401, 401])
        third = {"Cookie": self.sign_in(self.admin).headers["Set-Cookie"].split("; ")[0]}
        sql(self.database, "UPDATE sessions SET expires = expires - 43200")
        self.assertEqual(statuses(third), [401])

    def test_only_an_admin_token_signs_in_and_not_from_a_form(self):
        self.assert_refused(self.sign_in("wrong"), 403, "unknown")
        self.assert_refused(self.sign_in(self.uploader), 403, "admin")
        self.assert_refused(self.sign_in(""), 400, "token")
        self.assert_refused(self.sign_in("x" * 2000), 413, "1024 bytes")
        self.assert_refused(self.sign_in(self.admin, **{"Content-Type": "text/plain"}), 415, "json")

    def test_tokens_are_stored_hashed(self):
        digest = subprocess.check_output(["sha256sum"], input=self.admin, text=True).split()[0]
        self.assertEqual(sql(self.database, "SELECT hash FROM tokens WHERE name = 'boss'"), digest)
        self.assertNotIn(self.admin[8:], self.run_command("tokens") + self.server.log())

    def test_pages_have_a_strict_policy(self):
        for path in ("/", "/jobs/test/1?start=2026-01-01T00:00:00Z", "/nothing"):
            policy = self.request("GET", path).headers["Content-Security-Policy"]
            self.assertRegex(policy, r"^default-src 'none'(; [a-z-]+ '(self|none)')+$")

    def test_metrics_pass_promtool(self):
        self.cluster = 'a "quoted" name'
        self.uploader = make_token(self.database, "upload", self.cluster)
        self.upload(entry(1, summary(busy=0.5), cluster=self.cluster))
        text = self.request("GET", "/metrics", token=self.admin).body
        subprocess.run(["promtool", "check", "metrics"], input=text, check=True)
        self.assertIn(b'\njobprof_idle_cpu_seconds{cluster="a \\"quoted\\" name"} 7200\n', text)
