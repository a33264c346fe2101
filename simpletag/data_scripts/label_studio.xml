<View>
  <Relations>
    <Relation value="positive"/>
    <Relation value="neutral"/>
    <Relation value="negative"/>
  </Relations>
  <Labels name="label" toName="text">
    <Label value="Aspect" background="#2f6fde"/>
    <Label value="Opinion" background="#d98a1c"/>
  </Labels>
  <Text name="text" value="$text"/>
  <View visibleWhen="region-selected">
    <Header value="Only for a span with no partner, such as an opinion that names no aspect:" size="5"/>
    <Choices name="alone" toName="text" perRegion="true" showInline="true">
      <Choice value="positive"/>
      <Choice value="neutral"/>
      <Choice value="negative"/>
    </Choices>
  </View>
</View>
