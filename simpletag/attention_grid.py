"""SimpleTag's word-pair features: stacked attention, refined by convolutions (equations 2-6)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .configuration import SimpleTagConfig
from .encoding import select_rows


class GridConvolution(nn.Conv2d):
    """A 3x3 convolution over `(batch, words, words, channels)`."""

    def __init__(self, channels: int) -> None:
        """Keep the number of channels."""
        super().__init__(channels, channels, kernel_size=3, padding=1)

    def forward(self, input: Tensor) -> Tensor:
        """Convolve a grid whose channels come last."""
        return super().forward(input.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class ConvBlock(nn.Module):
    """Convolution, ReLU and BatchNorm, blind to padding (equations 3 and 4)."""

    def __init__(self, channels: int) -> None:
        """Keep the number of channels."""
        super().__init__()
        self.convolution = GridConvolution(channels)
        self.norm = nn.BatchNorm1d(channels)

    def forward(self, grid: Tensor, is_cell: Tensor) -> Tensor:
        """Refine the grid. `is_cell` is `(batch, words, words)`, false on padding."""
        grid = self.convolution(grid * is_cell[..., None]).relu()
        norm = self.norm
        if self.training and is_cell.sum() > 1:
            cells = norm(grid[is_cell].float())
            return torch.zeros_like(grid).index_put((is_cell,), cells.to(grid.dtype))
        assert norm.running_mean is not None and norm.running_var is not None
        scale = norm.weight / (norm.running_var + norm.eps).sqrt()
        return grid * scale + (norm.bias - norm.running_mean * scale)


class ResidualBlock(nn.Module):
    """A block without batch statistics, so that small and split batches train alike."""

    def __init__(self, channels: int) -> None:
        """Keep the number of channels."""
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.convolution = GridConvolution(channels)

    def forward(self, grid: Tensor, is_cell: Tensor) -> Tensor:
        """Refine the grid. `is_cell` is `(batch, words, words)`, false on padding."""
        return grid + self.convolution(self.norm(grid).relu() * is_cell[..., None])


class AttentionGrid(nn.Module):
    """Turns the encoder's attention into one feature vector per pair of words."""

    def __init__(self, config: SimpleTagConfig) -> None:
        """Size the grid from the encoder's layers and heads."""
        super().__init__()
        encoder = config.encoder_config
        self.layers = config.attention_layers or list(range(encoder.num_hidden_layers))
        self.max_distance = config.max_relative_distance
        self.maps = len(self.layers) * encoder.num_attention_heads
        stacked = self.maps + config.relative_position_size
        self.channels = config.grid_channels or stacked
        self.relative_positions = (
            nn.Embedding(2 * self.max_distance + 1, config.relative_position_size)
            if config.relative_position_size
            else None
        )
        self.projection = nn.Linear(stacked, self.channels) if config.grid_channels else None
        block = ConvBlock if config.head == "tags" else ResidualBlock
        self.blocks = nn.ModuleList(block(self.channels) for _ in range(config.conv_blocks))

    def forward(
        self, attentions: Sequence[Tensor], word_starts: Tensor, extra: Tensor | None = None
    ) -> Tensor:
        """Return `(batch, words, words, channels)`. `extra` is added before the convolutions."""
        batch, words = word_starts.shape
        stacked = torch.cat([attentions[layer] for layer in self.layers], dim=1)
        by_cell, positions = stacked.flatten(2).transpose(1, 2), self._positions(word_starts)
        if self.projection is not None:
            # Projecting the two parts apart spares copying the grid at its full width.
            by_cell = by_cell @ self.projection.weight[:, : self.maps].T
        starts = word_starts.clamp(min=0)
        cells = starts[:, :, None] * stacked.shape[-1] + starts[:, None, :]
        grid = select_rows(by_cell, cells.flatten(1)).reshape(batch, words, words, -1)
        if self.projection is not None:
            shared: Tensor = self.projection.bias
            if positions is not None:
                shared = shared + positions @ self.projection.weight[:, self.maps :].T
            grid = grid + shared.to(grid.dtype)
        elif positions is not None:
            grid = torch.cat([grid, positions.to(grid.dtype).expand(batch, -1, -1, -1)], dim=-1)
        if extra is not None:
            grid = grid + extra
        is_word = word_starts >= 0
        is_cell = is_word[:, :, None] & is_word[:, None, :]
        for block in self.blocks:
            grid = block(grid, is_cell)
        return grid

    def _positions(self, word_starts: Tensor) -> Tensor | None:
        if self.relative_positions is None:
            return None
        index = torch.arange(word_starts.shape[1], device=word_starts.device)
        distance = (index[None, :] - index[:, None]).clamp(-self.max_distance, self.max_distance)
        return self.relative_positions(distance + self.max_distance)
