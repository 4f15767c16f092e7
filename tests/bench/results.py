# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What has been measured: its JSON file, the ratios that follow from it, and its table."""

import json

from rows import WINDOW

KEY = ("row", "case", "contender")
COLD_PEERS = ("peers", "program_peers")


class Results:
    """A later result replaces an earlier one of the same row, case and contender."""

    def __init__(self):
        self.setting = None
        self._by_key = {}

    def add(self, result):
        self._by_key[tuple(result[name] for name in KEY)] = result

    def use_setting(self, setting):
        if self.setting not in (None, setting):
            raise ValueError(f"results from '{setting}' do not go with those from '{self.setting}'")
        self.setting = setting

    def load(self, path):
        try:
            saved = json.loads(path.read_text())
            self.use_setting(saved["setting"])
            for result in saved["results"]:
                self.add(result)
        except (KeyError, TypeError, json.JSONDecodeError):
            raise ValueError(f"{path} was not written by this benchmark") from None

    def save(self, path):
        lines = ",\n".join(f"  {json.dumps(self._with_ratios(result))}"
                           for result in self._by_key.values())
        path.write_text(f'{{"setting": {json.dumps(self.setting)}, "results": [\n{lines}\n]}}\n')

    def of(self, row):
        return [self._with_ratios(result) for result in self._by_key.values()
                if result["row"] == row]

    def _with_ratios(self, result):
        row, case, _ = (result[name] for name in KEY)
        # A burst is held against the floor with a full window.
        floor = self._by_key.get(("handshake", f"{WINDOW} in flight", "floor") if row == "burst"
                                 else (row, case, "floor"))
        stock = self._by_key.get((row, case, "stock"))
        if stock and row in COLD_PEERS:
            result = result | {"speed_up": round(stock["total_us"] / result["total_us"], 2)}
        if not floor:
            return result
        if row != "user":
            return result | {"x_floor": round(result["total_us"] / floor["total_us"], 2)}
        above = result["total_us"] - floor["total_us"]
        result = result | {"above_floor_us": round(above, 2)}
        if stock:
            result["share_of_stock"] = round(above / (stock["total_us"] - floor["total_us"]), 2)
        return result

    def table(self, row):
        results = self.of(row)
        cases = [result["case"] for result in results]
        results.sort(key=lambda result: cases.index(result["case"]))
        columns = [name for name in dict.fromkeys(name for result in results for name in result)
                   if name != "row"]
        lines = [[row, "", *columns[2:]],
                 *([str(result.get(name, "-")) for name in columns] for result in results)]
        widths = [max(map(len, column)) for column in zip(*lines)]
        return "\n".join("  ".join(cell.ljust(width) if index < 2 else cell.rjust(width)
                                   for index, (cell, width) in enumerate(zip(line, widths)))
                         for line in lines)
