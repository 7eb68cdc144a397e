# Two sensors on one node report to a recorder on another.
laws:
  - file: weather.law

nodes:
  office:
    command: [go, run, .]
    laws: [weather]
    agents:
      recorder:
        behaviors:
          Record:

  field:
    command: [go, run, .]
    laws: [weather]
    attributes: {certified: true}
    agents:
      north:
        state: {usual: 4}
        behaviors:
          Sense: {to: recorder@office}
      south:
        state: {usual: 19}
        behaviors:
          Sense: {to: recorder@office, period: 2500ms}
