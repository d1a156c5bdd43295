# Without this, a test side of 26 weeks would stand for quarters.
period: week
