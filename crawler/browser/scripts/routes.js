// Finds the app's client-side router. Each finder returns its URL prefix, its routes, and perhaps a way to go to one.

const MAX_FIBERS = 400; // how much of React's tree is searched

function vueRouter(hosts) {
  const host = hosts.find((element) => element.__vue_app__ || element.__vue__);
  const router = host?.__vue_app__?.config.globalProperties.$router ?? host?.__vue__?.$router;
  if (!router?.getRoutes) return null;
  const prefix = router.resolve("/").href.replace(/\/$/, "");
  return {
    prefix,
    routes: () => router.getRoutes().map((route) => route.path),
    go: host.__vue_app__ && ((path) => router.push(path)),
  };
}

function nestedPaths(routes, parent) {
  return routes.flatMap((route) => {
    const path = route.path?.startsWith("/") ? route.path : `${parent}/${route.path ?? ""}`.replace(/\/+/g, "/");
    return [path, ...nestedPaths(route.children ?? route._loadedRoutes ?? [], path)];
  });
}

function reactRouter(hosts) {
  const isRoot = (key) => key.startsWith("__reactContainer");
  const host = hosts.find((element) => Object.keys(element).some(isRoot));
  const pending = host ? [host[Object.keys(host).find(isRoot)].stateNode.current] : [];
  for (let visited = 0; pending.length && visited < MAX_FIBERS; visited++) {
    const fiber = pending.shift();
    const router = fiber.memoizedProps?.router;
    if (Array.isArray(router?.routes) && router.navigate) {
      const usesHash = router.createHref({ pathname: "/", search: "", hash: "" }).includes("#");
      const prefix = usesHash ? "#" : (router.basename ?? "").replace(/\/$/, "");
      return {
        prefix,
        routes: () => nestedPaths(router.routes, ""),
        go: async (path) => void (await router.navigate(path)),
      };
    }
    // TanStack Router
    if (router?.routesByPath)
      return { prefix: "", routes: () => Object.keys(router.routesByPath).map((path) => path.replaceAll("$", ":")) };
    pending.push(...[fiber.child, fiber.sibling].filter(Boolean));
  }
  return null;
}

// A production build of Angular exposes nothing. Its injector keeps services in a Map, and is asked for the router
// whenever a link is drawn, so Map's lookups are watched until then.
let foundAngularRouter = null;
let isWatchingMaps = false;
function watchForAngularRouter() {
  isWatchingMaps = true;
  const { get } = Map.prototype;
  Map.prototype.get = function (key) {
    const record = get.call(this, key);
    const service = typeof key === "function" && record && Object.hasOwn(record, "factory") ? record.value : null;
    if (service?.navigateByUrl && Array.isArray(service.config)) {
      foundAngularRouter = service;
      Map.prototype.get = get;
    }
    return record;
  };
}

function angularRouter() {
  if (!isWatchingMaps && document.querySelector("[ng-version]")) watchForAngularRouter();
  if (!foundAngularRouter) return null;
  const prefix = foundAngularRouter.location.prepareExternalUrl("/").replace(/\/$/, "");
  return { prefix, routes: () => nestedPaths(foundAngularRouter.config, "") };
}

function findRouter() {
  const hosts = [...document.querySelectorAll("body, body > *, body > * > *")];
  try {
    const router = vueRouter(hosts) ?? reactRouter(hosts) ?? angularRouter();
    return router && { ...router, base: new URL(router.prefix || "/", location.href).href };
  } catch {
    return null;
  }
}

// The router's route patterns, and the page's <base> URL.
api.routerTable = () => {
  const router = findRouter();
  return {
    routes: router?.routes().map((path) => router.prefix + path) ?? [],
    base: document.querySelector("base[href]")?.href ?? "",
  };
};
