<?php
// A page of a shop. One line looks each product up in a list, where it should use a key.

final class Storefront
{
    public function stocked(array $products, array $stock): array
    {
        $found = [];
        foreach ($products as $product) {
            if (in_array($product, $stock)) { // planted
                $found[] = $product;
            }
        }
        return $found;
    }

    public function render(array $products): string
    {
        return implode("\n", array_map(fn ($name) => '<li>' . htmlspecialchars($name) . '</li>', $products));
    }
}

$products = array_map(fn ($number) => "product-$number", range(1, 600));
$page = new Storefront();
echo $page->render($page->stocked($products, array_reverse($products)));
