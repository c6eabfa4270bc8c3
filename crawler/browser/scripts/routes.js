// The route tables of client-side routers.

function vueRoutes(elements) {
  const host = elements.find((element) => element.__vue_app__ || element.__vue__);
  const router = host?.__vue_app__?.config.globalProperties.$router ?? host?.__vue__?.$router;
  if (!router?.getRoutes) return [];
  const base = router.resolve("/").href.replace(/\/$/, "");
  return router.getRoutes().map((route) => base + route.path);
}

function reactRoutes(elements) {
  const isRoot = (key) => key.startsWith("__reactContainer");
  const host = elements.find((element) => Object.keys(element).some(isRoot));
  const found = [];
  const read = (routes, prefix) => {
    for (const route of routes) {
      const path = route.path?.startsWith("/") ? route.path : [prefix, route.path].filter(Boolean).join("/");
      found.push(path);
      read(route.children ?? [], path);
    }
  };
  const pending = host ? [host[Object.keys(host).find(isRoot)].stateNode.current] : [];
  for (let visited = 0; pending.length && visited < 400; visited++) {
    const fiber = pending.shift();
    const router = fiber.memoizedProps?.router;
    if (Array.isArray(router?.routes)) {
      read(router.routes, "/");
      const base = router.createHref?.({ pathname: "/", search: "", hash: "" }).startsWith("#") ? "#" : (router.basename ?? "");
      return found.map((path) => `${base}/${path}`.replace(/\/+/g, "/"));
    }
    if (router?.routesByPath) return Object.keys(router.routesByPath).map((path) => path.replaceAll("$", ":"));
    pending.push(...[fiber.child, fiber.sibling].filter(Boolean));
  }
  return [];
}

api.routerTable = () => {
  const elements = [document.body, ...document.querySelectorAll("body > *, body > * > *")].filter(Boolean);
  const routes = [vueRoutes, reactRoutes].flatMap((read) => {
    try {
      return read(elements);
    } catch {
      return [];
    }
  });
  return { routes, base: document.querySelector("base[href]")?.href ?? "" };
};
