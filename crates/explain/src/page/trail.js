// The places that jumps were made from. The browser's history follows it, so Back and Forward work too.

class Trail {
  places = [];
  /** The index of the place that is shown, and that of the browser's entry, which lags while it `isMoving`. */
  index = 0;
  browserIndex = 0;
  isMoving = false;

  /** `here()` describes the place that is shown, and `show(place)` goes to one. */
  constructor(here, show) {
    // A frame shares its history with the page around it, such as a notebook, which a step back could leave.
    Object.assign(this, { here, show, ownsHistory: window.top === window, visit: performance.timeOrigin });
    if (!this.ownsHistory) return;
    history.scrollRestoration = "manual";
    history.replaceState({ visit: this.visit, index: 0 }, "");
    addEventListener("popstate", ({ state }) => {
      // An entry from before a reload has no place here, and becomes the start of a new trail.
      if (state?.visit !== this.visit) {
        Object.assign(this, { places: [], index: 0, browserIndex: 0, isMoving: false, visit: performance.now() });
        return history.replaceState({ visit: this.visit, index: 0 }, "");
      }
      this.browserIndex = state.index;
      if (!this.isMoving) return this.goTo(state.index);
      this.isMoving = false;
      this.moveBrowser();
    });
  }

  /** Makes a jump that can be gone back from. */
  jump(go) {
    const from = this.here();
    go();
    if (!from || JSON.stringify(from) === JSON.stringify(this.here())) return;
    this.places.splice(this.index++, Infinity, from);
    this.moveBrowser();
  }

  back() {
    if (this.index === 0) return;
    this.goTo(this.index - 1);
    this.moveBrowser();
  }

  goTo(index) {
    this.places[this.index] = this.here();
    this.index = index;
    if (this.places[index]) this.show(this.places[index]);
  }

  moveBrowser() {
    if (!this.ownsHistory || this.isMoving) return;
    while (this.browserIndex < this.index) history.pushState({ visit: this.visit, index: ++this.browserIndex }, "");
    // A browser keeps only its last 50 entries or so. Past those it could only leave the report.
    const steps = this.browserIndex - this.index;
    if (steps === 0 || this.places.length - this.index > REMEMBERED_ENTRIES) return;
    this.isMoving = true;
    history.go(-steps);
  }
}

const REMEMBERED_ENTRIES = 40;
