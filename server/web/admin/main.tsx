import "uplot/dist/uPlot.min.css";
import "../common/base.css";
import "./admin.css";
import "../common/single-click.ts";
import { render } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../../shared/errors.ts";
import { SecretForm } from "../common/secret-form.tsx";
import { adminApi } from "./api.ts";
import { Dashboard } from "./dashboard.tsx";

/** In session storage, so that it goes when the tab closes. */
const TOKEN_KEY = "polycode.admin";

function Admin() {
  const [token, setToken] = useState(sessionStorage.getItem(TOKEN_KEY));
  const [problem, setProblem] = useState<string>();

  async function signIn(given: string) {
    setProblem(undefined);
    try {
      await adminApi(given, signOut).status();
      sessionStorage.setItem(TOKEN_KEY, given);
      setToken(given);
    } catch (error) {
      setProblem(messageOf(error));
    }
  }

  function signOut(why?: string) {
    sessionStorage.removeItem(TOKEN_KEY);
    setToken(null);
    setProblem(why);
  }

  if (token) return <Dashboard api={adminApi(token, signOut)} onSignOut={() => signOut()} />;
  return (
    <section class="card sign-in">
      <h1>Operator’s dashboard</h1>
      <p class="muted">
        Enter this proxy’s <code>POLYCODE_ADMIN_TOKEN</code>. It is kept until the tab closes.
      </p>
      <SecretForm label="Admin token" action="Sign in" problem={problem} onSubmit={signIn} />
    </section>
  );
}

render(<Admin />, document.getElementById("main") ?? document.body);
