// Inlined in index.html. Sends this tab's token as a subprotocol of Streamlit's websocket.
// The token is in sessionStorage only between two loads, so a duplicated tab gets its own.
{
  const key = "spkexplore-tab";
  const createToken = () =>
    Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) =>
      byte.toString(16).padStart(2, "0"),
    ).join("");
  const tab = JSON.parse(sessionStorage.getItem(key)) ?? { token: createToken(), hasData: false };
  window.spkexploreTab = tab;
  addEventListener("pageshow", () => sessionStorage.removeItem(key));
  addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(tab)));

  let connectionCount = 0;
  window.WebSocket = class extends WebSocket {
    constructor(url, protocols = []) {
      super(url, [protocols, `spkexplore.${tab.token}.${Number(tab.hasData)}`].flat());
      this.addEventListener("open", () => {
        if (connectionCount++) setTimeout(() => dispatchEvent(new Event("spkexplore-reconnect")));
      });
    }
  };
}
