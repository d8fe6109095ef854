"""Documents as people want to see them: summaries, differences, trees and pictures."""
