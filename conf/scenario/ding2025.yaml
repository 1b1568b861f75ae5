# Ding's experiments: 100 solo trials, then three AIs in a random order.
blocks:
  - { name: solo, solo: true }
  - { name: ai_90, shuffle: true, ai: { accuracy: 0.9 } }
  - { name: ai_80, shuffle: true, ai: { accuracy: 0.8 } }
  - { name: ai_60, shuffle: true, ai: { accuracy: 0.6 } }
