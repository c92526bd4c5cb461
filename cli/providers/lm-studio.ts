import { UNLISTED } from "../../shared/models/catalogue.ts";
import { chatProvider } from "./chat-provider.ts";

export const lmStudio = chatProvider({
  name: "lmstudio",
  title: "LM Studio",
  key: { variable: "LM_API_TOKEN", shape: /^sk-lm-/ },
  keyless: true,
  addressVariable: "LMSTUDIO_BASE_URL",
  origin: "http://localhost:1234",
  path: "/v1",
  unlisted: UNLISTED.other,
  advice: {
    unavailable: "If its server is not running, `lms server start` starts it.",
    too_large: "Load the model with a longer context.",
  },
});
