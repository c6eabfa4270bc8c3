// Reads and restores web storage, where many apps keep their session.

api.readStorage = () => ({ origin: window.origin, local: { ...localStorage }, session: { ...sessionStorage } });

// Each saved state is restored only once, by its `stamp`, so that an old token does not replace a renewed one.
api.restoreStorage = (stamp, origins) => {
  const saved = origins.find((storage) => storage.origin === window.origin);
  if (!saved) return;
  for (const [store, items] of [
    [localStorage, saved.local],
    [sessionStorage, saved.session],
  ]) {
    if (Number(store.getItem("__harCrawler")) >= stamp) continue;
    for (const [key, value] of Object.entries(items)) store.setItem(key, value);
    store.setItem("__harCrawler", stamp);
  }
};
