// An OpenID provider on loopback. It prints its URL, and then a line of JSON for each registration and each grant.
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const installed = createRequire(`${process.argv[2]}/`).resolve("oidc-provider");
const { default: Provider } = await import(pathToFileURL(installed));
const SCOPES = ["notes:read", "notes:write"];
const say = (event) => console.log(JSON.stringify(event));

const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    scopes: ["openid", "offline_access", ...SCOPES],
    ttl: { AccessToken: Number(process.argv[3]) },
    clockTolerance: 0,
    features: {
      registration: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: SCOPES.join(" "), accessTokenFormat: "jwt" }),
      },
    },
  });
  provider.on("registration_create.success", (_, client) => say({ registered: client.clientId }));
  provider.on("grant.success", ({ oidc, body }) => {
    say({ grant: oidc.params.grant_type, pkce: Boolean(oidc.params.code_verifier), ...body });
  });
  server.on("request", provider.callback());
  say({ issuer });
});
