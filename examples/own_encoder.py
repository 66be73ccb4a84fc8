"""An encoder of your own: --set learner.encoder.name=own_encoder:DropoutEncoder"""

from torch import nn


class DropoutEncoder(nn.Module):
    def __init__(self, settings, spec):
        super().__init__()
        self.layers = nn.Sequential()
        for inputs, outputs in zip((spec.size, *spec.hidden), spec.hidden, strict=False):
            self.layers += nn.Sequential(
                nn.Linear(inputs, outputs), nn.Dropout(0.01), nn.LayerNorm(outputs), nn.ReLU()
            )

    def forward(self, inputs):
        return self.layers(inputs.flat)  # [rows, spec.size] gives [rows, any width]
