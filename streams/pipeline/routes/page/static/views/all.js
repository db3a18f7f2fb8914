// The views, by their names in the address. To add one, write a module like these and list it.
//
// A view has a `title`, `read(routes, address)`, and `draw(answer, {address, status, cluster})`, which returns
// elements. `readsWith` names the parameters of the address that `read` uses. A view may also have `isInMenu`, the
// words to show `whileReading`, and `isFinal(answer)` to stop the refreshing.

import * as evictions from "./evictions.js";
import * as gangs from "./gangs.js";
import * as nodes from "./nodes.js";
import * as overview from "./overview.js";
import * as pending from "./pending.js";
import * as quotas from "./quotas.js";
import * as why from "./why.js";

export const VIEWS = new Map(Object.entries({ overview, pending, quotas, nodes, gangs, evictions, why }));
