model: handover
