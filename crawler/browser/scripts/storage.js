// Web storage, where many apps keep their session.

api.readStorage = () => ({ origin: window.origin, local: { ...localStorage }, session: { ...sessionStorage } });

// Once for each saved state, so that a token which the app has since renewed is not put back.
api.restoreStorage = (stamp, origins) => {
  const saved = origins.find((one) => one.origin === window.origin);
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
